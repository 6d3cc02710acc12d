import { createHash } from 'node:crypto';

/** Numbers in [0, 1). Each purpose has a sequence of its own, so that timing in one does not reshuffle another. */
export function chance(seed, purpose) {
  let draws = 0;
  return () => createHash('sha256').update(`${seed} ${purpose} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}

/** Deals the cards in shuffled rounds, so that even a short test sees every one. */
export function dealer(cards, random) {
  const hand = [];
  return () => {
    if (hand.length === 0) hand.push(...cards);
    return hand.splice(Math.floor(random() * hand.length), 1)[0];
  };
}
