package mdemref.auto;

import java.io.Serializable;
import java.util.Locale;
import java.util.TimeZone;
import java.util.stream.IntStream;
import weka.core.Attribute;
import weka.core.Instance;
import weka.core.Instances;

/** The attributes that are learned from, numbered without the class and without any text. */
public final class Layout implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final long MOST_CELLS = 20_000_000;
  private static final double HEAVIEST = 1e200;

  final Instances header;
  final int classes;
  final int width;

  /** Which of the attributes hold numbers or dates, and which hold labels. */
  final int[] numeric;

  final int[] nominal;

  private final int[] places;

  /** In which Weka read the dates. Null in a model that release 0.2 saved. */
  private final String zone;

  public Layout(Instances format) {
    header = format.stringFreeStructure();
    zone = TimeZone.getDefault().getID();
    classes = format.numClasses();
    places =
        IntStream.range(0, format.numAttributes())
            .filter(j -> j != format.classIndex())
            .filter(j -> format.attribute(j).isNumeric() || format.attribute(j).isNominal())
            .toArray();
    width = places.length;
    numeric = IntStream.range(0, width).filter(j -> !isNominal(j)).toArray();
    nominal = IntStream.range(0, width).filter(this::isNominal).toArray();
    long columns = numeric.length + IntStream.of(nominal).mapToLong(this::labels).sum();
    if (classes * columns > MOST_CELLS) {
      throw new IllegalArgumentException(
          String.format(
              Locale.ROOT,
              "%,d classes by %,d columns (a nominal attribute has one per label) are over"
                  + " AutoMDEM's limit of %,d. Use fewer attributes, labels or classes.",
              classes, columns, MOST_CELLS));
    }
  }

  public int width() {
    return width;
  }

  public Attribute attribute(int j) {
    return header.attribute(places[j]);
  }

  TimeZone zone() {
    return zone == null ? TimeZone.getDefault() : TimeZone.getTimeZone(zone);
  }

  boolean hasDates() {
    return IntStream.of(numeric).anyMatch(j -> attribute(j).isDate());
  }

  boolean isNominal(int j) {
    return attribute(j).isNominal();
  }

  int labels(int j) {
    return attribute(j).numValues();
  }

  /** The row's numbers and label codes, with NaN for a missing one and no negative zero. */
  public double[] values(Instance row) {
    double[] values = new double[width];
    for (int j = 0; j < width; j++) {
      values[j] = row.value(places[j]) + 0.0;
      if (Double.isInfinite(values[j])) {
        throw new IllegalArgumentException(
            "The attribute '" + attribute(j).name() + "' has an infinite value.");
      }
    }
    return values;
  }

  /** The code of the row's class, or NaN if it has none. */
  public double classOf(Instance row) {
    return row.value(header.classIndex());
  }

  /** The row's weight, if it is one that can be learned with. */
  public static double weight(Instance row) {
    if (!(row.weight() >= 0 && row.weight() <= HEAVIEST)) {
      throw new IllegalArgumentException(
          "A row has the weight " + row.weight() + ". Weights must be from 0 to " + HEAVIEST + ".");
    }
    return row.weight();
  }
}
