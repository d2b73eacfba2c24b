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
  const write = (key, test, outcome, message) => {
    const name = (test.titlePath?.() ?? [test.fullTitle()]).join(" > ");
    stream.write(key, { file: test.file, name, outcome, message, seconds: (test.duration ?? 0) / 1000 });
  };
  let count = 0;
  const record = (...result) => {
    stream.write("running");
    write(String(count++), ...result);
  };
  runner.on("test", (test) => write("running", test, "failed", NEVER_ENDED));
  runner.on("pass", (test) => record(test, "passed"));
  runner.on("pending", (test) => record(test, "skipped"));
  runner.on("fail", (test, error) => record(test, "failed", describe(error)));
  runner.on("end", () => stream.close());
};
