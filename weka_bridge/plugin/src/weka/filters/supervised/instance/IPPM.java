package weka.filters.supervised.instance;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import mdemref.ClassLosses;
import mdemref.Judge;
import mdemref.Options;
import mdemref.Papers;
import mdemref.StreamFilter;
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
import weka.filters.Filter;
import weka.filters.SupervisedFilter;

/**
 * Purges the rows of the first batch whose label a sliding window of earlier rows contradicts.
 * Later batches are test data, and pass untouched.
 */
public class IPPM extends Filter
    implements StreamFilter, SupervisedFilter, WeightedInstancesHandler, TechnicalInformationHandler {
  private static final long serialVersionUID = 1L;

  public static final Tag[] TAGS_MEMORY = {new Tag(0, "local"), new Tag(1, "global")};
  public static final Tag[] TAGS_ADMIT = {new Tag(0, "all"), new Tag(1, "kept")};

  private static final int WINDOW = 1000;
  private static final int BINS = 10;
  private static final int HORIZON = 1000;
  private static final int ALL_NEIGHBOURS = 0;
  private static final int MIN_CLASS = 10;

  private int window = WINDOW;
  private boolean global;
  private int bins = BINS;
  private int horizon = HORIZON;
  private int neighbours = ALL_NEIGHBOURS;
  private int minClass = MIN_CLASS;
  private boolean admitKeptOnly;

  /** Null for no limit, which is also how a model saved without this field reads. */
  private Double maxLoss = ClassLosses.MOST;

  /** Exists only during the first batch, so a saved FilteredClassifier carries no counts. */
  private Judge judge;

  private ClassLosses losses;

  public String globalInfo() {
    return "Removes rows with a suspect class label, in one pass. A window slides along the rows,"
        + " and a pair-wise classifier built from its counts judges each new row. A row whose"
        + " label it contradicts is purged. Only the first batch is filtered, so inside"
        + " FilteredClassifier every test row is scored.\n\n"
        + "The vote favours large classes and can purge most of a small one, and rows sorted by"
        + " class suffer too. So the filter refuses if a class would lose most of its rows; a"
        + " maxLoss of 1 gives the paper's behaviour. Cross-validating rows that were"
        + " filtered beforehand overstates accuracy; use FilteredClassifier for that. Row weights"
        + " are kept but play no part, and nor do string and relational attributes.\n\n"
        + "For more information, see:\n\n"
        + getTechnicalInformation();
  }

  @Override
  public TechnicalInformation getTechnicalInformation() {
    return Papers.ippm();
  }

  @Override
  public Capabilities getCapabilities() {
    Capabilities result = super.getCapabilities();
    result.disableAll();
    result.enableAllAttributes();
    result.enable(Capability.MISSING_VALUES);
    result.enable(Capability.NOMINAL_CLASS);
    result.enable(Capability.UNARY_CLASS);
    result.enable(Capability.MISSING_CLASS_VALUES);
    return result;
  }

  @Override
  public boolean setInputFormat(Instances format) throws Exception {
    super.setInputFormat(format);
    setOutputFormat(format);
    judge = start(format);
    losses = new ClassLosses(format.classAttribute());
    return true;
  }

  @Override
  public Judge start(Instances format) {
    return new Judge(format, window, global, bins, horizon, neighbours, minClass, admitKeptOnly);
  }

  /**
   * Judges the row at once, and returns whether it can be collected. That is whether it was kept,
   * except that under a maxLoss the kept rows wait until the whole batch has passed the check.
   */
  @Override
  public boolean input(Instance row) {
    if (getInputFormat() == null) {
      throw new IllegalStateException("Call setInputFormat before giving IPPM rows.");
    }
    if (m_NewBatch) {
      resetQueue();
      m_NewBatch = false;
    }
    boolean kept = isFirstBatchDone() || judge.keeps(row);
    if (losses != null) {
      losses.count(row, kept);
    }
    if (kept && maxLoss != null && !isFirstBatchDone()) {
      bufferInput(row);
      return false;
    }
    if (kept) {
      push((Instance) row.copy());
    }
    return kept;
  }

  @Override
  public boolean batchFinished() throws Exception {
    if (losses != null) {
      losses.check(this, getMaxLoss());
      for (Instance waiting : getInputFormat()) {
        push((Instance) waiting.copy());
      }
    }
    judge = null;
    losses = null;
    return super.batchFinished();
  }

  @Override
  public Enumeration<Option> listOptions() {
    List<Option> options = new ArrayList<>();
    options.add(Options.valued("W", "rows", windowTipText(), WINDOW));
    options.add(Options.valued("M", "local|global", memoryTipText(), "local"));
    options.add(Options.valued("B", "count", binsTipText(), BINS));
    options.add(Options.valued("H", "values", horizonTipText(), HORIZON));
    options.add(Options.valued("K", "count", neighboursTipText(), ALL_NEIGHBOURS));
    options.add(Options.valued("C", "rows", minClassTipText(), MIN_CLASS));
    options.add(Options.valued("A", "all|kept", admitTipText(), "all"));
    options.add(Options.valued("L", "share", maxLossTipText(), ClassLosses.MOST));
    options.addAll(Collections.list(super.listOptions()));
    return Collections.enumeration(options);
  }

  @Override
  public void setOptions(String[] options) throws Exception {
    setWindow(Options.integer("W", options, WINDOW));
    global = Options.chooses("M", options, "local", "global");
    setBins(Options.integer("B", options, BINS));
    setHorizon(Options.integer("H", options, HORIZON));
    setNeighbours(Options.integer("K", options, ALL_NEIGHBOURS));
    setMinClass(Options.integer("C", options, MIN_CLASS));
    admitKeptOnly = Options.chooses("A", options, "all", "kept");
    setMaxLoss(Options.number("L", options, ClassLosses.MOST));
    super.setOptions(options);
    Utils.checkForRemainingOptions(options);
  }

  @Override
  public String[] getOptions() {
    List<String> options = new ArrayList<>();
    Collections.addAll(options, "-W", "" + window, "-M", global ? "global" : "local");
    Collections.addAll(options, "-B", "" + bins, "-H", "" + horizon, "-K", "" + neighbours);
    Collections.addAll(options, "-C", "" + minClass, "-A", admitKeptOnly ? "kept" : "all");
    if (getMaxLoss() != ClassLosses.MOST) {
      Collections.addAll(options, "-L", "" + getMaxLoss());
    }
    options.addAll(Arrays.asList(super.getOptions()));
    return options.toArray(new String[0]);
  }

  public String windowTipText() {
    return "How many of the latest rows judge a new one.";
  }

  @Override
  public int getWindow() {
    return window;
  }

  public void setWindow(int rows) {
    window = Options.atLeast(1, rows, "The window (-W)");
  }

  public String memoryTipText() {
    return "local judges by the present window; global by the sum over all windows so far.";
  }

  public SelectedTag getMemory() {
    return new SelectedTag(global ? 1 : 0, TAGS_MEMORY);
  }

  public void setMemory(SelectedTag memory) {
    global = memory.getSelectedTag().getID() == 1;
  }

  public String binsTipText() {
    return "How many bins a numeric attribute is cut into, by rank.";
  }

  public int getBins() {
    return bins;
  }

  public void setBins(int count) {
    bins = Options.atLeast(1, count, "The number of bins (-B)");
  }

  public String horizonTipText() {
    return "How many of an attribute's latest values a number is ranked among to find its bin.";
  }

  public int getHorizon() {
    return horizon;
  }

  public void setHorizon(int values) {
    horizon = Options.atLeast(1, values, "The horizon (-H)");
  }

  public String neighboursTipText() {
    return "A value votes only in pairs with this many of its most frequent companions, itself"
        + " included. 0 means all.";
  }

  public int getNeighbours() {
    return neighbours;
  }

  public void setNeighbours(int count) {
    neighbours = Options.atLeast(0, count, "The number of neighbours (-K)");
  }

  public String minClassTipText() {
    return "A row is always kept while its class has fewer rows than this in the window.";
  }

  public int getMinClass() {
    return minClass;
  }

  public void setMinClass(int rows) {
    minClass = Options.atLeast(0, rows, "The least class size (-C)");
  }

  public String admitTipText() {
    return "Which rows enter the window. The paper admits only kept rows, which can lock the"
        + " filter onto one class.";
  }

  public SelectedTag getAdmit() {
    return new SelectedTag(admitKeptOnly ? 1 : 0, TAGS_ADMIT);
  }

  public void setAdmit(SelectedTag admit) {
    admitKeptOnly = admit.getSelectedTag().getID() == 1;
  }

  public String maxLossTipText() {
    return "Stop with an error, and remove nothing, if a class would lose more than this share of"
        + " its rows. 1 sets no limit, as in the paper.";
  }

  @Override
  public double getMaxLoss() {
    return maxLoss == null ? 1 : maxLoss;
  }

  public void setMaxLoss(double share) {
    maxLoss = Options.share(share, "The largest loss (-L)") == 1 ? null : Double.valueOf(share);
  }

  public static void main(String[] arguments) {
    runFilter(new IPPM(), arguments);
  }
}
