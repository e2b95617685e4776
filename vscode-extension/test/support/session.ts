import { after, before, test } from "node:test";
import { CodeServer, type Profile } from "./code-server";
import type { Workbench } from "./workbench";

/**
 * One VS Code for a whole suite, since it is slow to start. Each step begins with no editor open.
 * A step that fails leaves a screenshot in out/failures, and prints the extension's log.
 */
export function session(profile: Profile) {
  let code: CodeServer;
  let workbench: Workbench;
  before(async () => {
    code = new CodeServer(profile);
    workbench = await code.start();
  });
  after(() => code.stop());

  const step = (name: string, body: (workbench: Workbench) => Promise<void>) => {
    test(name, async (context) => {
      try {
        await workbench.reset();
        await body(workbench);
      } catch (error) {
        await workbench.page.screenshot({ path: `out/failures/${name.replace(/\W+/g, "-")}.png` });
        context.diagnostic(code.log().slice(-4000));
        throw error;
      }
    });
  };
  return { code: () => code, step };
}
