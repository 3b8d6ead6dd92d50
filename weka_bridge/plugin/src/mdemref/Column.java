package mdemref;

import java.io.Serializable;
import weka.core.Instance;

/**
 * What MDEM knows of a numeric attribute, or of one label of a nominal one.
 *
 * <p>The moments are of (x - origin) / unit, where the origin is among the values and the unit a
 * power of two near the range. So no power overflows, whatever the attribute's own unit.
 */
final class Column implements Serializable {
  private static final long serialVersionUID = 1L;
  static final int NUMERIC = -1;

  final int attribute;
  final int label;

  private final int order;
  private final Moments[] classes;
  private final Moments pooled;
  private double origin;
  private double unit = 1;
  private double low = Double.POSITIVE_INFINITY;
  private double high = Double.NEGATIVE_INFINITY;

  Column(int attribute, int label, int classCount, int order) {
    this.attribute = attribute;
    this.label = label;
    this.order = order;
    classes = new Moments[classCount];
    for (int c = 0; c < classCount; c++) {
      classes[c] = new Moments(order);
    }
    pooled = new Moments(order);
  }

  Column(Column other) {
    attribute = other.attribute;
    label = other.label;
    order = other.order;
    classes = new Moments[other.classes.length];
    for (int c = 0; c < classes.length; c++) {
      classes[c] = new Moments(other.classes[c]);
    }
    pooled = new Moments(other.pooled);
    origin = other.origin;
    unit = other.unit;
    low = other.low;
    high = other.high;
  }

  /**
   * What is saved. The origin starts as the first value seen, so the origins would spell out a row.
   * It moves to the nearest class mean, from which no other mean is over twice as far as before.
   */
  private Object writeReplace() {
    double nearest = Double.POSITIVE_INFINITY;
    for (Moments each : classes) {
      if (each.count() > 0 && Math.abs(each.mean()) < Math.abs(nearest)) {
        nearest = each.mean();
      }
    }
    Column saved = new Column(this);
    if (Double.isFinite(nearest)) {
      saved.origin += unit * nearest;
      double step = internal(saved.origin);
      saved.pooled.moveOrigin(step);
      for (Moments each : saved.classes) {
        each.moveOrigin(step);
      }
    }
    return saved;
  }

  /** Adds a labelled row. */
  void learn(Instance row, int c) {
    double x = valueIn(row);
    if (Double.isNaN(x)) {
      return;
    }
    if (pooled.count() == 0) {
      origin = x;
    }
    if (x < low || x > high) {
      low = Math.min(low, x);
      high = Math.max(high, x);
      widenUnit(high - low);
    }
    classes[c].add(internal(x), row.weight());
    pooled.add(internal(x), row.weight());
  }

  /** Adds a self-labelled row, which changes neither the range nor the pooled moments. */
  void absorb(Instance row, int c) {
    double x = valueIn(row);
    if (!Double.isNaN(x)) {
      classes[c].add(internal(x), 1);
    }
  }

  /** Adds each class's squared displacement by the row. */
  void addSquares(Instance row, boolean scaled, double[] squares) {
    double x = valueIn(row);
    if (Double.isNaN(x) || (scaled && !(range() > 0))) {
      return;
    }
    double factor = Moments.power(scaled ? unit / range() : unit, order);
    double value = internal(x);
    for (int c = 0; c < classes.length; c++) {
      Moments moments = classes[c].count() > 0 ? classes[c] : pooled;
      if (moments.count() > 0) {
        double moved = factor * moments.displacement(value);
        squares[c] += moved * moved;
      }
    }
  }

  /** Whether its squared displacements, in its own unit, would round to 0. */
  boolean vanishesUnscaled() {
    return Moments.power(unit, order) < 1e-140;
  }

  double range() {
    return pooled.count() > 0 ? high - low : Double.NaN;
  }

  double mean(int c) {
    return classes[c].count() > 0 ? origin + unit * classes[c].mean() : Double.NaN;
  }

  double moment(int c) {
    return classes[c].moment() * Moments.power(unit, order);
  }

  private double valueIn(Instance row) {
    double value = row.value(attribute);
    return label == NUMERIC || Double.isNaN(value) ? value : value == label ? 1 : 0;
  }

  private double internal(double x) {
    return (x - origin) / unit;
  }

  private void widenUnit(double range) {
    double wider = range > 0 ? Math.scalb(1.0, Math.getExponent(range)) : 1;
    if (wider != unit) {
      // While the range was 0 every sum was 0 too, and any unit described them.
      double factor = wider > unit ? unit / wider : 1;
      pooled.rescale(factor);
      for (Moments each : classes) {
        each.rescale(factor);
      }
      unit = wider;
    }
  }
}
