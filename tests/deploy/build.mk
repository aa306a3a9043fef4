# `make test-deploy` tries the packages, monitoring, fleet and example clients against the real programs that they are
# for. kube-apiserver, kubectl and etcd are not in Debian 12; their test is skipped unless they are on PATH.

.PHONY: test-deploy
test-deploy:
	@deploy/debian/install-packages.sh build test deploy
	@$(MAKE) $(AFTER_SET_UP) all $(PUBLIC_LIBRARY) $(REFERENCE)
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest --quiet $(PYTEST_FLAGS) tests/deploy
