import * as vscode from "vscode";
import { UserError } from "../errors";
import type { ReportName } from "../protocol";
import type { Server } from "../server/server";
import type { Pages } from "./pages";
import { placeOf, type Target } from "./target";

const ACTIVITIES: Partial<Record<string, string>> = {
  tiles: "Planning tiles",
  registers: "Measuring registers",
  scalarize: "Writing the scalar twin",
};

export class Reports {
  private lastGpu = "gfx90a";

  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
  ) {}

  async run(name: ReportName, target: Target, cpu?: string): Promise<void> {
    const title = ACTIVITIES[name] ?? "LaneLens";
    const report = await this.server.askWithProgress(title, name, { ...placeOf(target), cpu });
    if (!report.edit) return this.pages.show(report);
    if (report.version !== target.document.version) {
      throw new UserError("The file changed while LaneLens worked on it. Run the command again.");
    }
    await this.server.applyEdit(report.edit);
  }

  async measureForGpu(target: Target): Promise<void> {
    const cpu = await vscode.window.showInputBox({
      title: "Measure Registers",
      prompt: "The GPU to compile for, as -mcpu names it, such as gfx90a, gfx942 or gfx1100",
      value: this.lastGpu,
    });
    if (!cpu?.trim()) return;
    this.lastGpu = cpu.trim();
    await this.run("registers", target, this.lastGpu);
  }
}
