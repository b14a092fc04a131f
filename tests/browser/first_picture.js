// Usage: first_picture.js chromium|firefox PAGE...
// Prints, as JSON, the seconds from each page's navigation until its graph has been painted.
'use strict';
const { Tab } = require('./browser');

async function main(browser, ...files) {
  const page = await Tab.launch(browser), seconds = [];
  for (const file of files) {
    await page.open(file, { width: 1280, height: 800 });
    seconds.push(await page.inPage(() => performance.now() / 1000));
    if ((await page.colourAt(0, 0.5)).every((part) => part === 0)) process.exitCode = 1;
  }
  await page.close();
  console.log(JSON.stringify(seconds));
}

main(...process.argv.slice(2));
