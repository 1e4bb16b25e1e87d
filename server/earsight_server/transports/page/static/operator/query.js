// Turns the form's values into requests for history. Plain policy: the time is passed in.

const HOUR_MS = 3_600_000;

function period({ when, since, until }, now) {
  const midnight = (days) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days);
  const last = (hours) => ({ since: new Date(now - hours * HOUR_MS) });
  return {
    hour: last(1),
    day: last(24),
    week: last(7 * 24),
    today: { since: midnight(0) },
    yesterday: { since: midnight(-1), until: midnight(0) },
    between: { since: new Date(since || 0), until: until ? new Date(until) : undefined },
    ever: { since: new Date(0) },
  }[when];
}

// The first that the server takes is meant. It refuses a label that no sound has, which an object may.
function filters({ kind, label, zone }) {
  const [words, isDanger] = [label.trim() ? [label.trim()] : [], kind === "danger"];
  const filter = { types: kind && !isDanger ? [kind] : [], dangersOnly: isDanger, zones: zone ? [zone] : [] };
  if (!words.length) return [filter];
  if (zone || kind === "object") return [{ ...filter, objects: words }];
  if (isDanger || kind === "sound") return [{ ...filter, labels: words }];
  if (kind) return [{ ...filter, words }];
  return [{ ...filter, objects: words, labels: words }, { ...filter, objects: words }];
}

export function listRequests(query, now) {
  return filters(query).map((filter) => ({ camera: query.camera, ...period(query, now), filter, search: query.search.trim() }));
}

// It covers all that happened, whatever is being looked for.
export function summaryRequest(query, now, timeZone) {
  return { camera: query.camera, ...period(query, now), summary: true, timeZone };
}
