// The muted parts: sorted pairs of seconds that do not touch.

export function add(spans, start, end) {
  const touching = spans.filter(([a, b]) => a <= end && b >= start);
  const joined = [Math.min(start, ...touching.map(([a]) => a)), Math.max(end, ...touching.map(([, b]) => b))];
  return [...spans.filter((span) => !touching.includes(span)), joined].sort(([a], [b]) => a - b);
}

export function covers(spans, start, end) {
  return spans.some(([a, b]) => a <= start && b >= end);
}

export function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}
