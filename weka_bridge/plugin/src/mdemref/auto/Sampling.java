package mdemref.auto;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Draws a bounded sample, in which the classes get equal room as far as they can fill it. This is
 * priority sampling (Duffield, Lund and Thorup, 2007), with a row's hash as its random number.
 */
final class Sampling {
  private Sampling() {}

  /** At most `size` distinct rows, but one of each class, in order of class and of priority. */
  static List<Row> draw(List<Row> rows, int size) {
    List<Ranked> ranked = new ArrayList<>();
    for (Row row : distinct(rows)) {
      ranked.add(new Ranked(row));
    }
    ranked.sort(null);
    int[] y = ranked.stream().mapToInt(each -> each.row.y).toArray();
    List<Row> kept = new ArrayList<>();
    for (int i : inTurns(y, size)) {
      kept.add(ranked.get(i).row);
    }
    return kept;
  }

  /** The classes take turns to keep their next row, until `size` are kept and each has one. */
  static int[] inTurns(int[] sortedClasses, int size) {
    int[] ranks = new int[sortedClasses.length];
    int[] inRound = new int[ranks.length + 1];
    for (int i = 0; i < ranks.length; i++) {
      ranks[i] = i > 0 && sortedClasses[i] == sortedClasses[i - 1] ? ranks[i - 1] + 1 : 0;
      inRound[ranks[i]]++;
    }
    int room = Math.max(size, inRound[0]);
    for (int round = 0; round < inRound.length; round++) {
      inRound[round] = Math.min(inRound[round], room);
      room -= inRound[round];
    }
    IntStream.Builder kept = IntStream.builder();
    for (int i = 0; i < ranks.length; i++) {
      if (inRound[ranks[i]]-- > 0) {
        kept.add(i);
      }
    }
    return kept.build().toArray();
  }

  /** Repeated rows become one heavier row. The result is in order of class and of hash. */
  private static List<Row> distinct(List<Row> rows) {
    List<Row> sorted = new ArrayList<>(rows);
    sorted.sort((a, b) -> a.y != b.y ? Integer.compare(a.y, b.y) : Long.compare(a.hash, b.hash));
    List<Row> distinct = new ArrayList<>();
    Row last = null;
    for (Row row : sorted) {
      if (last != null && last.y == row.y && last.hash == row.hash) {
        last = last.weighing(last.weight + row.weight);
        distinct.set(distinct.size() - 1, last);
      } else if (row.weight > 0) {
        last = row;
        distinct.add(row);
      }
    }
    return distinct;
  }

  private static final class Ranked implements Comparable<Ranked> {
    final Row row;
    final double priority;

    Ranked(Row row) {
      this.row = row;
      priority = Math.log(row.weight) - Math.log(row.hash + 1.0);
    }

    @Override
    public int compareTo(Ranked other) {
      int byClass = Integer.compare(row.y, other.row.y);
      return byClass != 0 ? byClass : Double.compare(other.priority, priority);
    }
  }
}
