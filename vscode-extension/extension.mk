# The VS Code extension. The Makefile at the root includes this file.

EXTENSION := vscode-extension
NODE_MODULES := $(EXTENSION)/node_modules/.installed
NODE_TEST := cd $(EXTENSION) && node --enable-source-maps --test --test-concurrency=1 --test-reporter=spec

.PHONY: extension vsix lint-extension test-extension test-vscode screenshots

$(NODE_MODULES): $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

extension: $(NODE_MODULES)
	cd $(EXTENSION) && node scripts/build.mjs

vsix: extension $(INSTALLED)
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir $(EXTENSION)/dist/wheel .
	@mkdir -p dist
	cd $(EXTENSION) && npx vsce package --no-dependencies --allow-missing-repository --out ../dist/lanelens.vsix

lint: lint-extension

lint-extension: $(NODE_MODULES)
	cd $(EXTENSION) && npm run --silent lint

test: test-extension test-vscode

test-extension: extension
	$(NODE_TEST) out/test/unit/*.test.js

# Drives the built .vsix in code-server. Skipped without code-server and Chromium, except in CI.
test-vscode: vsix
	$(NODE_TEST) out/test/vscode/*.test.js

screenshots: vsix
	cd $(EXTENSION) && node out/scripts/screenshots.js
