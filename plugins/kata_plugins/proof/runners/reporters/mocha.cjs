// A reporter for mocha, which also prints what its default reporter does.
const { realpathSync } = require("fs");
const { createRequire } = require("module");
const { NEVER_ENDED, Stream, describe } = require("./stream.cjs");

module.exports = function (runner, options) {
  const mocha = createRequire(realpathSync(process.argv[1]))("mocha");
  new (mocha.reporters ?? mocha.default.reporters).Spec(runner, options);
  const stream = new Stream("mocha");
  for (const kind of ["suites", "tests"]) {
    runner.suite[kind] = runner.suite[kind].filter((each) => !each.file || stream.isSelected(each.file));
  }
  const keys = new Map();
  const write = (test, outcome, message) => {
    const original = test.retriedTest?.() ?? test;
    if (!keys.has(original)) keys.set(original, String(keys.size));
    const name = (test.titlePath?.() ?? [test.fullTitle()]).join(" > ");
    stream.write(keys.get(original), { file: test.file, name, outcome, message, seconds: (test.duration ?? 0) / 1000 });
  };
  runner.on("test", (test) => write(test, "failed", NEVER_ENDED));
  runner.on("pass", (test) => write(test, "passed"));
  runner.on("pending", (test) => write(test, "skipped"));
  runner.on("fail", (test, error) => write(test, "failed", describe(error)));
  runner.on("end", () => stream.close());
};
