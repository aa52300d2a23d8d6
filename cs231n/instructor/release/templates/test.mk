test: $(VENV)/ready  ## run the checker under pytest
	$(PY) -m pytest
