// Which words differ between two translations.

/** @typedef {{text: string, differs: boolean}} Run */

/** The comparison takes time and memory for each pair of words. A line with more is left unmarked. */
const MOST_PAIRS = 16_000_000;
const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

/**
 * Splits both texts into runs. Translation keeps line ends, so lines are compared one by one.
 * @type {(before: string, after: string) => [Run[], Run[]]}
 */
export function diff(before, after) {
  const [left, right] = [before, after].map((text) => text.split(/(?<=\n)/));
  const lines = Array.from({ length: Math.max(left.length, right.length) }, (_, line) =>
    diffLine(left[line], right[line]),
  );
  return [lines.flatMap((line) => line[0]), lines.flatMap((line) => line[1])];
}

function diffLine(before = "", after = "") {
  const [left, right] = [before, after].map(words);
  if (left.length * right.length > MOST_PAIRS) return [before, after].map((text) => [{ text, differs: false }]);
  const [sharedLeft, sharedRight] = shared(left, right);
  return [runs(before, left, sharedLeft), runs(after, right, sharedRight)];
}

/** @param {string} text */
function words(text) {
  const all = Array.from(WORDS.segment(text), ({ segment, index }) => ({ word: segment, index }));
  return all.filter(({ word }) => word.trim());
}

/** @typedef {ReturnType<typeof words>} Words */

/** @type {(left: Words, right: Words) => Set<number>[]} The places of a longest common subsequence, on each side. */
function shared(left, right) {
  const longest = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let l = left.length - 1; l >= 0; l--) {
    for (let r = right.length - 1; r >= 0; r--) {
      const isSame = left[l].word === right[r].word;
      longest[l][r] = isSame ? longest[l + 1][r + 1] + 1 : Math.max(longest[l + 1][r], longest[l][r + 1]);
    }
  }
  const places = [new Set(), new Set()];
  for (let l = 0, r = 0; l < left.length && r < right.length;) {
    if (left[l].word === right[r].word) [l++, r++].forEach((place, side) => places[side].add(place));
    else if (longest[l + 1][r] >= longest[l][r + 1]) l++;
    else r++;
  }
  return places;
}

/** @type {(text: string, words: Words, shared: Set<number>) => Run[]} Neighbours that differ make one run. */
function runs(text, words, shared) {
  const cuts = [0];
  words.forEach(({ word, index }, place) => {
    if (shared.has(place)) return;
    if (place === 0 || shared.has(place - 1)) cuts.push(index);
    if (place === words.length - 1 || shared.has(place + 1)) cuts.push(index + word.length);
  });
  return cuts.map((start, run) => ({ text: text.slice(start, cuts[run + 1]), differs: run % 2 === 1 }));
}
