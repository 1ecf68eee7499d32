from chartreview.notes.models import Upload
from tests.access.roles import ADMIN, READERS

ROLES_BY_URL_NAMES = [
    (READERS, "api-notes-list api-notes-detail"),
    (ADMIN, "data upload preview skipped-rows undo-import erase-patient erase-study"),
    (ADMIN, "api-uploads-list api-uploads-preview api-uploads-start api-uploads-discard"),
    (ADMIN, "api-imports-list api-imports-detail api-imports-undo api-erasures-patient api-erasures-study"),
]
ADMIN_WRITES = {"api-notes-list": "post"}
BLINDING_EXEMPT_URLS = dict.fromkeys(
    ["api-notes-list", "api-notes-detail"], "They give a note's id and text, and nothing else."
)


def create_objects(study, chart):
    data = f"chart_id,Alcohol\n{chart.external_id},1\n".encode()
    upload = Upload.objects.create(study=study, content="labels", size=len(data))
    upload.chunks.create(start=0, data=data)
    return {"upload": upload.pk, "import": study.imports.first().pk}
