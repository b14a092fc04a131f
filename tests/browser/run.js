// Usage: run.js chromium|firefox SCRIPT...
// Runs each script of this folder in one shared browser, within the folder of the script's name.
// A script fails if it throws, or if the page complains meanwhile.
'use strict';
const path = require('node:path');
const { Tab } = require('./browser');

async function main(browser, ...scripts) {
  const page = await Tab.launch(browser), start = process.cwd();
  for (const script of scripts) {
    process.chdir(path.join(start, script));
    try {
      await require(`./${script}`)(page);
    } catch (error) {
      page.problems.push(error.stack);
    }
    for (const problem of page.problems.splice(0)) {
      console.error(`${script}.js in ${browser}: ${problem}`);
      process.exitCode = 1;
    }
  }
  await page.close();
}

main(...process.argv.slice(2));
