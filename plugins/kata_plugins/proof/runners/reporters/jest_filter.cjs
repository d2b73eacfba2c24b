// Limit jest to the selected files.
const { createRequire } = require("module");
const { realpathSync } = require("fs");
const { VARIABLE, selector } = require("./stream.cjs");

const isSelected = selector(process.env[VARIABLE]);
// Before version 30, jest wants an object for each file.
const wantsObjects = parseInt(createRequire(realpathSync(process.argv[1]))("../package.json").version) < 30;

module.exports = async (files) => ({
  filtered: files.filter(isSelected).map((test) => (wantsObjects ? { test } : test)),
});
