// Spells figures. A figure that is not known is NaN or undefined, and shows as a dash.

function speller(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value, unit = "") => (Number.isFinite(value) ? format.format(value) + unit : "–");
}

export const count = speller({ notation: "compact", maximumSignificantDigits: 3 });
export const whole = speller({ maximumFractionDigits: 0 });
export const tenths = speller({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const percent = speller({ style: "percent" });

export function rate(value, unit) {
  return value < 10 && value > 0 ? tenths(value, unit) : count(Math.round(value), unit);
}

export function plural(number, noun) {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function shorten(text, limit) {
  return text.length > limit ? text.slice(0, limit - 1) + "…" : text;
}
