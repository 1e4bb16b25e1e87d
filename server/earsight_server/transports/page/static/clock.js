// Times, and how they are written.

// Seconds, on a clock that never steps.
export const now = () => performance.now() / 1000;

export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

export const timeOfDay = (date) => new Date(date).toLocaleTimeString([], { hourCycle: "h23" });

// As a player shows it: 0:07, or 1:02:03.
export function duration(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(rest)}` : `${minutes}:${padded(rest)}`;
}
