package mdemref;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import weka.core.Attribute;
import weka.core.Instance;
import weka.core.Instances;

/**
 * IPPM's window and its pair-wise classifier. Every label and bin of every attribute has a number,
 * in order of attribute and then value, and a row is the ascending list of its values' numbers.
 */
public final class Judge implements StreamFilter.State {
  private static final long serialVersionUID = 1L;
  private static final double TOLERANCE = 1e-9;
  private static final int UNUSED = -1;

  private final int length;
  private final boolean global;
  private final int neighbours;
  private final int minClass;
  private final boolean admitKeptOnly;

  private final int classIndex;
  private final int[] firstNumber;
  private final Horizon[] horizons;

  private final ArrayDeque<int[]> windowRows = new ArrayDeque<>();
  private final ArrayDeque<Integer> windowLabels = new ArrayDeque<>();
  private final int[] classCounts;
  private long positions;

  /** pairs[v][u] and pairs[u][v] are one object. Maps keep attributes of many labels cheap. */
  private final HashMap<Integer, HashMap<Integer, Pair>> pairs = new HashMap<>();

  /** The arguments are the filter's options of the same names. */
  public Judge(
      Instances format,
      int window,
      boolean global,
      int bins,
      int horizon,
      int neighbours,
      int minClass,
      boolean admitKeptOnly) {
    length = window;
    this.global = global;
    this.neighbours = neighbours;
    this.minClass = minClass;
    this.admitKeptOnly = admitKeptOnly;
    classIndex = format.classIndex();
    classCounts = new int[format.numClasses()];
    firstNumber = new int[format.numAttributes()];
    horizons = new Horizon[format.numAttributes()];
    int next = 0;
    for (int j = 0; j < firstNumber.length; j++) {
      Attribute attribute = format.attribute(j);
      firstNumber[j] = next;
      if (j == classIndex || !(attribute.isNominal() || attribute.isNumeric())) {
        firstNumber[j] = UNUSED;
      } else if (attribute.isNominal()) {
        next = Math.addExact(next, attribute.numValues());
      } else {
        horizons[j] = new Horizon(horizon, bins);
        next = Math.addExact(next, bins);
      }
    }
  }

  @Override
  public boolean keeps(Instance row) {
    int[] values = encode(row);
    if (row.isMissing(classIndex)) {
      return true;
    }
    int label = (int) row.value(classIndex);
    boolean kept = classCounts[label] < minClass || agrees(values, label);
    if (kept || !admitKeptOnly) {
      admit(values, label);
    }
    return kept;
  }

  private int[] encode(Instance row) {
    int[] values = new int[firstNumber.length];
    int present = 0;
    for (int j = 0; j < firstNumber.length; j++) {
      if (firstNumber[j] != UNUSED && !row.isMissing(j)) {
        int value = horizons[j] == null ? (int) row.value(j) : horizons[j].bin(row.value(j));
        values[present++] = firstNumber[j] + value;
      }
    }
    return Arrays.copyOf(values, present);
  }

  private boolean agrees(int[] values, int label) {
    long[] cutOffs = new long[values.length];
    for (int i = 0; i < values.length; i++) {
      cutOffs[i] = lastNeighbour(values[i]);
    }
    double[] scores = new double[classCounts.length];
    for (int i = 0; i < values.length; i++) {
      Map<Integer, Pair> partners = partners(values[i]);
      for (int j = i; j < values.length; j++) {
        Pair pair = partners.get(values[j]);
        if (pair != null) {
          int forward = rank(pair, values[j]) <= cutOffs[i] ? 1 : 0;
          int backward = rank(pair, values[i]) <= cutOffs[j] ? 1 : 0;
          pair.vote(scores, i == j ? 1 : forward + backward, positions);
        }
      }
    }
    for (double score : scores) {
      if (scores[label] < score - TOLERANCE) {
        return false;
      }
    }
    return true;
  }

  /** Sorts a value's partners: the most frequent first, and ties by their number. */
  private static long rank(Pair pair, int partner) {
    return ((long) -pair.total() << 32) + partner;
  }

  /**
   * The rank of the value's last neighbour. Under global memory a partner stays in the running
   * after it has left the window, with a count of 0.
   */
  private long lastNeighbour(int value) {
    if (neighbours == 0) {
      return Long.MAX_VALUE;
    }
    long[] ranks =
        partners(value).entrySet().stream()
            .filter(other -> other.getKey() != value)
            .mapToLong(other -> rank(other.getValue(), other.getKey()))
            .sorted()
            .limit(neighbours - 1)
            .toArray();
    return ranks.length == 0 ? Long.MIN_VALUE : ranks[ranks.length - 1];
  }

  private void admit(int[] values, int label) {
    count(values, label, 1);
    windowRows.addLast(values);
    windowLabels.addLast(label);
    if (windowRows.size() > length) {
      count(windowRows.removeFirst(), windowLabels.removeFirst(), -1);
    }
    positions++;
  }

  private void count(int[] values, int label, int change) {
    classCounts[label] += change;
    for (int i = 0; i < values.length; i++) {
      Map<Integer, Pair> partners = partners(values[i]);
      for (int j = i; j < values.length; j++) {
        Pair pair = partners.get(values[j]);
        if (pair == null) {
          pair = new Pair(classCounts.length, global);
          partners.put(values[j], pair);
          partners(values[j]).put(values[i], pair);
        }
        pair.count(label, change, positions);
        if (pair.total() == 0 && !global) {
          partners.remove(values[j]);
          partners(values[j]).remove(values[i]);
        }
      }
    }
  }

  private Map<Integer, Pair> partners(int value) {
    return pairs.computeIfAbsent(value, absent -> new HashMap<>());
  }
}
