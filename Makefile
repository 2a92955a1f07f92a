PYTHON ?= python3
BIN := .venv/bin
# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install servers up down

demo: install
	$(BIN)/holdout-jobs demo

test: install servers
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name it: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. With PyTorch, the first time takes a few minutes."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[inference,onnx,transformers,gis,video,rating,dev]'
	touch $@

servers:
	@sh tests/support/install-servers.sh

up: .env
	docker compose --profile cli build
	docker compose up --detach
	@echo "Flower is at http://127.0.0.1:5555. The user is operator, and the password is FLOWER_PASSWORD in .env."

down:
	docker compose down

.env:
	@umask 077; for name in REDIS STORE FLOWER; do \
		echo "$${name}_PASSWORD=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
	@echo "HOST_USER=$$(id -u):$$(id -g)" >> $@
