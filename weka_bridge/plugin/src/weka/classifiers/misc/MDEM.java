package weka.classifiers.misc;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.stream.IntStream;
import mdemref.Model;
import mdemref.Options;
import mdemref.Papers;
import mdemref.Printout;
import mdemref.RowOrder;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.UpdateableClassifier;
import weka.core.Capabilities;
import weka.core.Capabilities.Capability;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Option;
import weka.core.SelectedTag;
import weka.core.Tag;
import weka.core.TechnicalInformation;
import weka.core.TechnicalInformationHandler;
import weka.core.Utils;
import weka.core.WeightedInstancesHandler;

/**
 * Gives a row the class whose moments it displaces least. Predicting never changes the model: the
 * paper's evolving rule runs on a copy, which lasts for one batch of rows.
 */
public class MDEM extends AbstractClassifier
    implements UpdateableClassifier, WeightedInstancesHandler, TechnicalInformationHandler {
  private static final long serialVersionUID = 1L;

  public static final Tag[] TAGS_SCALE = {new Tag(0, "range"), new Tag(1, "none")};

  private static final int ORDER = 1;
  private static final int HIGHEST_ORDER = 20;
  private static final String BATCH_FLAG = "batch-size";

  /** The Explorer cuts a test set into batches, and each would restart the evolution. */
  private static final String WHOLE_TEST_SET = "1000000000";

  private int order = ORDER;
  private boolean frozen;
  private boolean unscaled;
  private Model model;

  /** False in what was saved before there was a choice, which so keeps its answers. */
  private boolean reorders = true;

  public MDEM() {
    m_BatchSize = WHOLE_TEST_SET;
  }

  public String globalInfo() {
    return "Minimum Displacement in Existing Moment: gives a row the class whose moments it would"
        + " move least. Each class keeps the mean and central moments of every attribute, so"
        + " training takes one pass and the model stays small.\n\n"
        + "As in the paper, each test row then joins its predicted class. That happens on a"
        + " copy, within one batch, and in an order that no label affects; single"
        + " predictions are always frozen.\n\n"
        + "The class distribution ranks the classes by displacement. It is not a probability.\n\n"
        + "For more information, see:\n\n"
        + getTechnicalInformation();
  }

  @Override
  public TechnicalInformation getTechnicalInformation() {
    return Papers.mdem();
  }

  @Override
  public Capabilities getCapabilities() {
    Capabilities result = super.getCapabilities();
    result.disableAll();
    result.enable(Capability.NUMERIC_ATTRIBUTES);
    result.enable(Capability.DATE_ATTRIBUTES);
    result.enable(Capability.NOMINAL_ATTRIBUTES);
    result.enable(Capability.MISSING_VALUES);
    result.enable(Capability.NOMINAL_CLASS);
    result.enable(Capability.UNARY_CLASS);
    result.enable(Capability.MISSING_CLASS_VALUES);
    result.setMinimumNumberInstances(0);
    return result;
  }

  @Override
  public void buildClassifier(Instances data) throws Exception {
    getCapabilities().testWithFail(data);
    model = new Model(data, order, !unscaled);
    for (Instance row : data) {
      model.learn(row);
    }
  }

  @Override
  public void updateClassifier(Instance row) {
    trained().learn(row);
  }

  @Override
  public double[] distributionForInstance(Instance row) {
    return trained().shares(row);
  }

  @Override
  public double[][] distributionsForInstances(Instances rows) {
    Model current = frozen ? trained() : new Model(trained());
    double[][] shares = new double[rows.numInstances()][];
    boolean asGiven = frozen || !reorders;
    for (int i : asGiven ? IntStream.range(0, shares.length).toArray() : RowOrder.byValues(rows)) {
      shares[i] = current.shares(rows.instance(i));
      int predicted = Utils.maxIndex(shares[i]);
      if (!frozen && shares[i][predicted] > 0) {
        current.absorb(rows.instance(i), predicted);
      }
    }
    return shares;
  }

  /** Makes Weka hand over test rows as a batch, which evolving needs. */
  @Override
  public boolean implementsMoreEfficientBatchPrediction() {
    return !frozen;
  }

  private Model trained() {
    if (model == null) {
      throw new IllegalStateException("MDEM has not been trained.");
    }
    return model;
  }

  @Override
  public String toString() {
    return model == null
        ? "MDEM: no model built yet."
        : Printout.of(model, Math.max(0, getNumDecimalPlaces()), frozen);
  }

  @Override
  public Enumeration<Option> listOptions() {
    List<Option> options = new ArrayList<>();
    options.add(Options.valued("M", "order", orderTipText(), ORDER));
    options.add(Options.flag("F", frozenTipText()));
    options.add(Options.flag("O", keepOrderTipText()));
    options.add(Options.valued("S", "range|none", scaleTipText(), "range"));
    options.addAll(Collections.list(super.listOptions()));
    options.removeIf(inherited -> inherited.name().equals(BATCH_FLAG));
    options.add(Options.valued(BATCH_FLAG, "rows", batchSizeTipText(), WHOLE_TEST_SET));
    return Collections.enumeration(options);
  }

  @Override
  public void setOptions(String[] options) throws Exception {
    setOrder(Options.integer("M", options, ORDER));
    setFrozen(Utils.getFlag("F", options));
    setKeepOrder(Utils.getFlag("O", options));
    unscaled = Options.chooses("S", options, "range", "none");
    setBatchSize(Options.text(BATCH_FLAG, options, WHOLE_TEST_SET));
    super.setOptions(options);
    Utils.checkForRemainingOptions(options);
  }

  @Override
  public String[] getOptions() {
    List<String> options = new ArrayList<>(Arrays.asList(super.getOptions()));
    // Weka mentions the batch size unless it is 100; here the default is another.
    int at = options.indexOf("-" + BATCH_FLAG);
    if (at >= 0) {
      options.subList(at, at + 2).clear();
    }
    if (!getBatchSize().equals(WHOLE_TEST_SET)) {
      Collections.addAll(options, "-" + BATCH_FLAG, getBatchSize());
    }
    if (!reorders) {
      options.add(0, "-O");
    }
    if (frozen) {
      options.add(0, "-F");
    }
    options.addAll(0, Arrays.asList("-M", "" + order, "-S", unscaled ? "none" : "range"));
    return options.toArray(new String[0]);
  }

  public String orderTipText() {
    return "The moment to displace: 1 is the mean, 2 the variance, and 3 to 20 the higher"
        + " central moments.";
  }

  public int getOrder() {
    return order;
  }

  public void setOrder(int moment) {
    if (moment < 1 || moment > HIGHEST_ORDER) {
      throw new IllegalArgumentException(
          "The order (-M) must be from 1 to " + HIGHEST_ORDER + ", not " + moment + ".");
    }
    order = moment;
  }

  public String frozenTipText() {
    return "Predict every row from the training rows alone. Otherwise each test row of a batch"
        + " joins its predicted class, as in the paper.";
  }

  public boolean getFrozen() {
    return frozen;
  }

  public void setFrozen(boolean freeze) {
    frozen = freeze;
  }

  public String keepOrderTipText() {
    return "Evolve in the order of the test rows, for rows in time order. Not for"
        + " cross-validation, whose folds come grouped by class.";
  }

  public boolean getKeepOrder() {
    return !reorders;
  }

  public void setKeepOrder(boolean keep) {
    reorders = !keep;
  }

  public String scaleTipText() {
    return "range measures each attribute in units of its range over the training rows; none"
        + " leaves it as it is.";
  }

  public SelectedTag getScale() {
    return new SelectedTag(unscaled ? 1 : 0, TAGS_SCALE);
  }

  public void setScale(SelectedTag scale) {
    unscaled = scale.getSelectedTag().getID() == 1;
  }

  @Override
  public String batchSizeTipText() {
    return "How many rows of a supplied test set the Explorer hands over at once. Each batch"
        + " evolves afresh from the trained model, so leave this larger than the test set.";
  }

  public static void main(String[] arguments) {
    runClassifier(new MDEM(), arguments);
  }
}
