import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { suite } from "node:test";
import { skip } from "../support/code-server";
import { eventually, PATIENCE, SCRIPTS } from "../support/machine";
import { session } from "../support/session";

const INSTALL_PATIENCE = 5 * PATIENCE;

suite("on first run, in an untrusted workspace", { skip }, () => {
  const { code, step } = session({
    workspace: "test/workspace",
    hasServerOnPath: false,
    isTrusted: false,
    machine: { "lanelens.server.python": "no-such-python" },
  });
  const storage = () => join(code().data, "User", "globalStorage", "lanelens.lanelens");
  const evidence = () => join(code().folder, "ran");

  step("a missing Python gets a message that says what to do", async (ui) => {
    const script = join(code().folder, "own-program");
    writeFileSync(script, `#!/bin/sh\ntouch '${evidence()}'\n`, { mode: 0o755 });
    const chosen = ["server.path", "server.python", "llvm.assembler"].map((key) => [
      `lanelens.${key}`,
      script,
    ]);
    mkdirSync(join(code().folder, ".vscode"));
    const settings = JSON.stringify(Object.fromEntries(chosen));
    writeFileSync(join(code().folder, ".vscode", "settings.json"), settings);
    await ui.page.reload();

    await ui.open("typo.ll");
    await ui.status.filter({ hasText: "install server" }).click();
    await ui.notification(/needs Python 3.11 or newer, but no-such-python was not found/);
    await ui.run("Notifications: Clear All Notifications");
  });

  step("one click installs the bundled server", async (ui) => {
    await ui.open("typo.ll");
    await ui.saveSettings({ "lanelens.server.python": join(SCRIPTS, "python") });
    const offer = await ui.notification(/needs its language server/);
    await offer.getByRole("button", { name: "Install", exact: true }).click();
    await ui.status.filter({ hasText: "LLVM 22." }).waitFor({ timeout: INSTALL_PATIENCE });
    await ui.expectSquiggles("error", "%valeu");
    assert.match(code().log(), /Processing .*dist.wheel.lanelens-.*\.whl/);
    assert.ok(code().log().includes(`Starting ${storage()}`));
  });

  step("Install Server leaves a working server alone", async (ui) => {
    await ui.open("typo.ll");
    const starts = () => code().log().split("The server is process").length;
    const before = starts();
    await ui.run("LaneLens: Install Server");
    await ui.notification(/already installed and running/);
    await ui.expectSquiggles("error", "%valeu");
    assert.equal(starts(), before);
  });

  step("the workspace has chosen no program", async (ui) => {
    await ui.page.locator(".statusbar").getByText("Restricted Mode").waitFor();
    assert.ok(!existsSync(evidence()));
  });

  step("a server from another version of the extension starts an update, unasked", async (ui) => {
    const [current = ""] = readdirSync(storage());
    renameSync(join(storage(), current), join(storage(), "server-older"));
    await ui.run("LaneLens: Restart Server");
    await eventually(() => assert.equal(readdirSync(storage()).length, 2));
  });
});
