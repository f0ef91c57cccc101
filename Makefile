PYTHON ?= python3
BIN := .venv/bin

.PHONY: run lab test lint

run: .venv/.base  ## make run [DATA=dir] [RECIPE=winner] [OUT=dir]
	$(BIN)/cmi run $(if $(DATA),--data "$(DATA)") $(if $(RECIPE),--recipe "$(RECIPE)") $(if $(OUT),--out "$(OUT)")

lab: .venv/.lab
	$(BIN)/jupyter lab notebooks

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@ .venv/.base
