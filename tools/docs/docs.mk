# The manual as a site, and the tests of its examples that need PyTorch: see CONTRIBUTING.md.

PYTORCH ?= build/pytorch

.PHONY: docs test-pytorch

docs: $(VENV)/docs.ready
	$(BIN)/mkdocs build

# Apart from the other packages, because transformers needs an older tokenizers than the tests do.
$(PYTORCH): | $(VENV)/pyvenv.cfg
	$(PIP) --target $@ --group pytorch

test-pytorch: install $(VENV)/test.ready $(PYTORCH)
	PYTHONPATH=$(abspath $(PYTORCH)) $(BIN)/pytest -q tests/test_documentation.py -k pytorch
