FROM python:3.15-slim

RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists

WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY core core
COPY indexer indexer
COPY server server
RUN pip install --no-cache-dir . && useradd --create-home lexpand

USER lexpand
WORKDIR /home/lexpand
RUN mkdir .cache
ENTRYPOINT ["lexpand"]
