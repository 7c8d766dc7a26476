# Each target builds the environment in .env first, if it has to.
ENV := .env
READY := $(ENV)/.ready
RUN := PATH="$(CURDIR)/$(ENV)/bin:$$PATH"

.PHONY: lab test test-thorough test-stand-in check notebooks check-recordings gpu-check rehearse-card environment

lab: $(READY)  ## open your own copy of the course, in gpumemlab-course/
	$(RUN) gpumemlab lab $(ARGS)

test: $(READY)  ## the tests, and strict nbval on every notebook
	$(RUN) pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --nbval --nbval-current-env -m "not thorough" notebooks tests $(ARGS)

test-thorough: $(READY)  ## the slow tests that `make test` leaves out
	$(RUN) pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile -m thorough tests $(ARGS)

test-stand-in: $(READY)  ## the GPU cells, tests and benchmarks, on a stand-in for the CUDA runtime
	$(RUN) sh tests/stand_in/check.sh

check: $(READY)  ## ruff on everything, mypy on the source
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

notebooks: $(READY)  ## rerun the notebooks, and remake the compiler recordings
	$(RUN) python scripts/remake_notebooks.py

check-recordings: $(READY)  ## fail if a recording is not what the real compiler prints
	$(RUN) python scripts/remake_notebooks.py --check

gpu-check: $(READY)  ## on a card: GPU tests, GPU cells and their recordings, GPU benchmarks
	$(RUN) python -m scripts.card check

rehearse-card: $(READY)  ## the card's archive, on the stand-in, with only a borrowed machine's packages
	$(RUN) sh scripts/rehearse_card.sh $(ARGS)

environment: $(READY)

$(READY): environment.yml pyproject.toml
	sh scripts/make_environment.sh $(ENV)
	touch $@
