// A reporter for vitest.
import { createRequire } from "node:module";

const { NEVER_ENDED, Stream, describe } = createRequire(import.meta.url)("./stream.cjs");

export default class {
  onInit({ config }) {
    const { isSelected } = (this.stream = new Stream("vitest"));
    config.sequence.sequencer = class extends config.sequence.sequencer {
      sort(files) {
        return super.sort(files.filter((file) => isSelected(file.moduleId ?? file[1])));
      }
    };
  }

  /** A worker that is stuck in a loop sends nothing more, so only its file is known. */
  onTestModuleQueued({ moduleId: file }) {
    this.stream.write(file, { file, outcome: "failed", message: NEVER_ENDED });
  }

  onTestModuleEnd({ moduleId }) {
    this.stream.write(moduleId);
  }

  onTestCaseReady({ task }) {
    this.write(task, "failed", NEVER_ENDED);
  }

  onTestCaseResult({ task }) {
    this.record(task);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  /** Versions before 3 call only this. */
  onFinished(files = []) {
    for (const file of files) {
      if (file.result?.state !== "queued") this.stream.write(file.filepath);
      this.record(file);
    }
    if (!this.wasCutShort) this.stream.close();
  }

  record(task) {
    const { state, errors } = task.result ?? {};
    if (task.tasks) {
      if (errors?.length) this.write(task, task.filepath ? "error" : "failed", describe(errors[0]));
      task.tasks.forEach((inner) => this.record(inner));
    } else if (state === "run") {
      this.wasCutShort = true;
      this.write(task, "failed", NEVER_ENDED);
    } else {
      const outcome = state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
      this.write(task, outcome, describe(errors?.[0]));
    }
  }

  write(task, outcome, message) {
    const file = task.filepath ? task : task.file;
    const titles = [];
    for (let each = task; each && !each.filepath; each = each.suite) titles.unshift(each.name);
    const name =
      titles.filter(Boolean).join(" > ") + (file.projectName && titles.length ? ` [${file.projectName}]` : "");
    const seconds = (task.result?.duration ?? 0) / 1000;
    this.stream.write(task.id, { file: file.filepath, name, outcome, message, seconds, line: position(task) });
  }
}

/** Concurrent tests end in any order, and repeated titles are numbered by their place in the file. */
function position(task) {
  const inOrder = (each) => [each, ...(each.tasks ?? []).flatMap(inOrder)];
  const file = task.filepath ? task : task.file;
  if (!positions.get(file)?.has(task.id)) positions.set(file, new Map(inOrder(file).map((each, at) => [each.id, at])));
  return positions.get(file).get(task.id) ?? 0;
}

const positions = new WeakMap();
