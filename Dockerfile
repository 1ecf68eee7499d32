# These files are copied rather than mounted, since in a clone made with umask 077 only its owner can read them.
FROM caddy:2 AS proxy
COPY --chmod=644 deploy/Caddyfile /etc/caddy/Caddyfile

FROM postgres:17 AS database
COPY --chmod=644 deploy/database.sql /docker-entrypoint-initdb.d/database.sql


# The full image has the compilers that gensim needs.
FROM python:3.14 AS build

# PyTorch's CPU build is several GB smaller. For a GPU, give the index of a CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/chartreview/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
COPY constraints.txt /source/
RUN python -m venv /opt/chartreview && pip install --no-deps --index-url "$TORCH_INDEX" torch
COPY . /source
RUN pip install /source


FROM python:3.14-slim

RUN useradd --uid 1000 --home-dir /data chartreview && install -d -o chartreview -g chartreview -m 700 /data
COPY --from=build /opt/chartreview /opt/chartreview
ENV PATH=/opt/chartreview/bin:$PATH CHARTREVIEW_HOME=/data CHARTREVIEW_IMPORT_FOLDER=/imports
USER 1000:1000
WORKDIR /data
VOLUME /data
ENTRYPOINT ["chartreview"]
