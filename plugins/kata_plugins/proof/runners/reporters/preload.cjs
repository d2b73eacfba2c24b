// Every Node process of the command loads this first. It adds kata's reporter if the process is a test runner.
const fs = require("fs");
const path = require("path");
const { VARIABLE } = require("./stream.cjs");

/** Add options to the command line, without those that stop at the first failure. */
function addOptions(...options) {
  const words = process.argv.slice(2);
  const isBail = (word) => /^(-b|--bail(=.*)?)$/.test(word);
  const kept = words.filter((word, at) => !isBail(word) && !(/^\d+$/.test(word) && isBail(words[at - 1])));
  kept.splice(kept.includes("--") ? kept.indexOf("--") : kept.length, 0, ...options);
  process.argv.splice(2, words.length, ...kept);
}

if (process.env[VARIABLE] && require("worker_threads").isMainThread) {
  const script = fs.existsSync(process.argv[1] ?? "") ? fs.realpathSync(process.argv[1]).replace(/\\/g, "/") : "";
  const beside = (name) => path.join(__dirname, name);
  const isLimited = fs.existsSync(path.join(process.env[VARIABLE], "only.json"));
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(script)) {
    const selecting = isLimited ? [`--filter=${beside("jest_filter.cjs")}`, "--passWithNoTests"] : [];
    addOptions("--reporters=default", `--reporters=${beside("jest.cjs")}`, "--bail=0", ...selecting);
  } else if (/\/vitest\/vitest\.mjs$/.test(script)) {
    // Vitest refuses an option that is given twice.
    const wanted = ["--no-cache", ...(isLimited ? ["--passWithNoTests"] : [])];
    const added = wanted.filter((option) => !process.argv.some((word) => word.includes(option.replace("--no", ""))));
    addOptions("--reporter=default", `--reporter=${beside("vitest.mjs")}`, "--bail=0", ...added);
  } else if (/\/mocha\/bin\/_?mocha(\.c?js)?$/.test(script)) {
    addOptions(`--reporter=${beside("mocha.cjs")}`, "--no-bail");
  } else {
    require("./node_test.cjs").listen(script);
  }
}
