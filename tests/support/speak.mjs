// Plays scenarios, given as JSON on standard input, to the page's announcer. Prints what it says.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { Announcer } = await import(pathToFileURL(process.argv[2]));
const { scenarios, ticks, lineTicks } = JSON.parse(readFileSync(0, "utf8"));

function spoken(steps) {
  const [announcer, said] = [new Announcer(), []];
  let until = null;
  for (let tick = 0; tick < ticks; tick++) {
    const now = tick / 10;
    for (const [at, method, ...values] of steps) if (at === tick) announcer[method](...values);
    if (until !== null && (tick >= until || announcer.mustStop())) {
      announcer.end(now, tick >= until);
      if (tick < until) said.at(-1)[1] += "-";
      until = null;
    }
    const line = until === null && announcer.begin(now);
    if (line) {
      said.push([now, line.text]);
      until = tick + lineTicks;
    }
  }
  return said;
}

console.log(JSON.stringify(scenarios.map(spoken)));
