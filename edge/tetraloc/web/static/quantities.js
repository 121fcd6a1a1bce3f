// Reads numbers as people type them: "1,6", "1.6 m", "160 cm", "20°". What cannot be read throws a Problem.

export class Problem extends Error {}

const METRES = { "": 1, m: 1, metre: 1, metres: 1, meter: 1, meters: 1, cm: 0.01, mm: 0.001, ft: 0.3048, in: 0.0254 };
const DEGREES = { "": 1, "°": 1, º: 1, deg: 1, degree: 1, degrees: 1 };
const SECONDS = { "": 1, s: 1, sec: 1, seconds: 1, min: 60, minutes: 60 };

function quantity(text, units, wanted) {
  const [, digits, unit] =
    text
      .trim()
      .toLowerCase()
      .replace(/[−–]/, "-")
      .match(/^([-+]?(?:\d+[.,]?\d*|[.,]\d+))\s*(\D*)$/) ?? [];
  if (!digits || !Object.hasOwn(units, unit)) throw new Problem(`“${text.trim()}” is not ${wanted}.`);
  return Number((Number(digits.replace(",", ".")) * units[unit]).toPrecision(10));
}

export const length = (text) => quantity(text, METRES, "a length, such as 1.6 or 160 cm");
export const angle = (text) => quantity(text, DEGREES, "an angle in degrees, such as 20");
export const duration = (text) => quantity(text, SECONDS, "a time in seconds, such as 15");

export function whole(text) {
  if (!/^\d+$/.test(text.trim())) throw new Problem(`“${text.trim()}” is not a whole number.`);
  return Number(text);
}

export const wholes = (text) =>
  text
    .split(/[\s,;[\]]+/)
    .filter(Boolean)
    .map(whole);

/** One point a line, or in brackets. A comma parts two numbers, unless spaces or semicolons do: then it is decimal. */
export function points(text, axes) {
  const lines = text.split(/[\n\])],?/).map((line) =>
    line
      .replace(/[[(]/g, "")
      .trim()
      .replace(/^,|[,;]$/g, "")
      .trim(),
  );
  return lines.filter(Boolean).map((line) => {
    const tight = line.replace(/(\d)\s+(?=[a-z])/gi, "$1");
    const parts = tight.split(/[\s;]/.test(tight) ? /\s*;\s*|\s+,\s*|,?\s+/ : ",");
    if (parts.length !== axes.length)
      throw new Problem(`“${line}” is not one point. Put its ${axes.join(", ")} on a line, with spaces between.`);
    return parts.map(length);
  });
}
