# Two images: `cpu` has no torch, and serves every role but `gpu`; `inference` adds the model libraries.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS base
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# rasterio's wheel expects the system to have libexpat.
RUN if ! ldconfig -p | grep -q libexpat; then \
        apt-get update && apt-get install --yes --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*; \
    fi \
    && useradd --uid 10001 --create-home holdout \
    && install --directory --owner holdout /study \
    && python3 -m venv /opt/venv
WORKDIR /study

FROM base AS wheel
COPY pyproject.toml README.md /source/
COPY services /source/services
COPY jobs /source/jobs
COPY worker /source/worker
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM base AS inference
COPY constraints.txt /opt/constraints.txt
COPY --from=wheel /wheel /opt/wheel
RUN pip install --constraint /opt/constraints.txt "$(echo /opt/wheel/*.whl)[gis,inference,onnx,transformers]"
USER 10001
HEALTHCHECK --interval=30s --timeout=15s --start-period=90s CMD ["python", "-m", "worker", "health"]
CMD ["python", "-m", "worker", "gpu"]

FROM base AS cpu
COPY constraints.txt /opt/constraints.txt
COPY --from=wheel /wheel /opt/wheel
RUN pip install --constraint /opt/constraints.txt "$(echo /opt/wheel/*.whl)[gis,video,rating]"
USER 10001
HEALTHCHECK --interval=30s --timeout=15s --start-period=30s CMD ["python", "-m", "worker", "health"]
CMD ["python", "-m", "worker", "cpu"]
