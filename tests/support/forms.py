"""Submits rendered forms as a browser does: with their CSRF token, hidden fields and defaults."""

import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Barrier
from urllib.parse import urljoin

import lxml.html
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client


@dataclass
class RenderedForm:
    url: str
    fields: dict
    element: lxml.html.FormElement

    def submit(self, client, files=None, **fields):
        uploads = {name: SimpleUploadedFile("file.csv", content) for name, content in (files or {}).items()}
        return client.post(self.url, self.fields | fields | uploads)


def create_browser(user=None):
    client = Client(enforce_csrf_checks=True)
    if user:
        client.force_login(user)
    return client


def clone_browser(client):
    """Return a client with the cookies that `client` has now, as for a request sent before a response arrives."""
    clone = create_browser()
    clone.cookies = copy.deepcopy(client.cookies)
    return clone


def parse_forms(html, page_url):
    for element in lxml.html.fromstring(html).xpath("//form[@method='post']"):
        fields = {}
        for name, value in element.form_values():
            fields.setdefault(name, []).append(value.removeprefix("\n"))  # A browser drops it from a textarea.
        yield RenderedForm(urljoin(page_url, element.get("action", "")), fields, element)


def load_form(client, page_url, button_label):
    forms = parse_forms(client.get(page_url).text, page_url)
    return next(form for form in forms if form.element.xpath(".//button[contains(., $label)]", label=button_label))


def submit_concurrently(client, form, **fields):
    """Send one submission twice at once. Return a (client, response) pair for each request."""
    barrier = Barrier(2)

    def send_request(clone):
        barrier.wait()
        try:
            return clone, form.submit(clone, **fields)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as executor:
        return list(executor.map(send_request, [clone_browser(client), clone_browser(client)]))
