package mdemref.auto;

import java.util.Arrays;
import java.util.stream.IntStream;

/** The rows that trees are grown on, and the groups of them that are left out in turn. */
final class LargeSample {
  /** Of the judged rows, by their hashes. Each tree leaves out one of them. */
  static final int GROUPS = 4;

  private static final int NEVER_LEFT_OUT = -1;
  private static final int JUDGED_ROWS = 6_000;

  final Training whole;
  final Columns columns;
  final int[] groups;

  /** The rows on which the weights are fitted, and their places among all. */
  final Training judged;

  final int[] places;

  LargeSample(Training whole) {
    this.whole = whole;
    columns = new Columns(whole);
    places = Sampling.inTurns(whole.y, JUDGED_ROWS);
    judged = new Training(whole, places).inTrueShares();
    // Rows that differ only in class go out together, or each would speak against the other.
    long[] hashes = Arrays.stream(judged.rows).mapToLong(row -> row.hash).sorted().toArray();
    groups =
        Arrays.stream(whole.rows)
            .mapToLong(row -> row.hash)
            .map(hash -> Arrays.binarySearch(hashes, hash) < 0 ? NEVER_LEFT_OUT : hash % GROUPS)
            .mapToInt(group -> (int) group)
            .toArray();
  }

  /** The places among the judged rows of those in a group. */
  int[] judgedIn(int group) {
    return IntStream.range(0, places.length).filter(i -> groups[places[i]] == group).toArray();
  }
}
