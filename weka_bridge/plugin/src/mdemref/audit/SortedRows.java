package mdemref.audit;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import mdemref.auto.Hashes;
import mdemref.auto.Layout;
import weka.core.Attribute;
import weka.core.DenseInstance;
import weka.core.Instance;
import weka.core.Instances;

/**
 * The labelled rows, in a form that depends neither on their order nor on that of any labels: labels
 * are numbered by their text, and rows are sorted by a hash of their values. The class comes last.
 */
final class SortedRows {
  final Instances rows;
  final long[] hashes;
  final int[] y;

  /** Where each row is in the data. */
  final int[] places;

  /** Dates become numbers, unless the classifier `takesDates`. */
  SortedRows(Instances data, boolean takesDates) {
    Layout layout = new Layout(data);
    int width = layout.width();
    ArrayList<Attribute> attributes = new ArrayList<>();
    int[][] newCodes = new int[width + 1][];
    for (int j = 0; j <= width; j++) {
      Attribute old = j < width ? layout.attribute(j) : data.classAttribute();
      attributes.add(takesDates && old.isDate() ? old.copy(old.name()) : withSortedLabels(old));
      newCodes[j] = codesIn(attributes.get(j), old);
    }
    Instance[] recoded = new Instance[data.numInstances()];
    long[] hashOf = new long[recoded.length];
    int[] labelled =
        IntStream.range(0, recoded.length).filter(i -> !data.get(i).classIsMissing()).toArray();
    for (int i : labelled) {
      double[] values = Arrays.copyOf(layout.values(data.get(i)), width + 1);
      values[width] = data.get(i).classValue();
      for (int j = 0; j <= width; j++) {
        if (newCodes[j].length > 0 && !Double.isNaN(values[j])) {
          values[j] = newCodes[j][(int) values[j]];
        }
      }
      recoded[i] = new DenseInstance(Layout.weight(data.get(i)), values);
      hashOf[i] = hash(values, width);
    }
    places =
        IntStream.of(labelled)
            .boxed()
            .sorted(
                Comparator.<Integer>comparingLong(i -> hashOf[i])
                    .thenComparingDouble(i -> recoded[i].value(width))
                    .thenComparingDouble(i -> recoded[i].weight()))
            .mapToInt(i -> i)
            .toArray();
    rows = new Instances(data.relationName(), attributes, places.length);
    rows.setClassIndex(width);
    IntStream.of(places).forEach(i -> rows.add(recoded[i]));
    hashes = IntStream.of(places).mapToLong(i -> hashOf[i]).toArray();
    y = rows.stream().mapToInt(row -> (int) row.classValue()).toArray();
  }

  /** The end of the copies, or rows with equal values, that start at a row. */
  int endOfCopies(int start) {
    int end = start + 1;
    while (end < hashes.length && hashes[end] == hashes[start]) {
      end++;
    }
    return end;
  }

  /** The code that `to` gives each label of `from`. A number has none. */
  static int[] codesIn(Attribute to, Attribute from) {
    return IntStream.range(0, from.numValues()).map(k -> to.indexOfValue(from.value(k))).toArray();
  }

  private static Attribute withSortedLabels(Attribute old) {
    List<String> labels = new ArrayList<>();
    IntStream.range(0, old.numValues()).forEach(code -> labels.add(old.value(code)));
    labels.sort(SortedRows::byCodePoints);
    Attribute sorted =
        old.isNominal() ? new Attribute(old.name(), labels) : new Attribute(old.name());
    sorted.setWeight(old.weight());
    return sorted;
  }

  /** Java's own order differs from Unicode's for characters that take two chars. */
  private static int byCodePoints(String a, String b) {
    for (int i = 0; i < a.length() && i < b.length(); i++) {
      if (a.codePointAt(i) != b.codePointAt(i)) {
        return Integer.compare(a.codePointAt(i), b.codePointAt(i));
      }
    }
    return Integer.compare(a.length(), b.length());
  }

  private static long hash(double[] values, int width) {
    long hash = 0;
    for (int j = 0; j < width; j++) {
      hash = Hashes.mix(hash + Hashes.bits(values[j]) + 0x9E3779B97F4A7C15L);
    }
    return hash >>> 1;
  }
}
