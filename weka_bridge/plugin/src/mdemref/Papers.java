package mdemref;

import weka.core.TechnicalInformation;
import weka.core.TechnicalInformation.Field;
import weka.core.TechnicalInformation.Type;

/** The citations of the two algorithms. */
public final class Papers {
  private Papers() {}

  public static TechnicalInformation mdem() {
    TechnicalInformation paper = new TechnicalInformation(Type.ARTICLE);
    paper.setValue(Field.AUTHOR, "Ahmed Mehedi Nizam");
    paper.setValue(
        Field.TITLE,
        "Minimum Displacement in Existing Moment (MDEM)- A new supervised learning algorithm"
            + " by incrementally constructing the moments of the underlying classes");
    paper.setValue(Field.JOURNAL, "PLOS ONE");
    paper.setValue(Field.YEAR, "2025");
    paper.setValue(Field.VOLUME, "20");
    paper.setValue(Field.NUMBER, "12");
    paper.setValue(Field.PAGES, "e0336933");
    paper.setValue(Field.URL, "https://doi.org/10.1371/journal.pone.0336933");
    return paper;
  }

  public static TechnicalInformation ippm() {
    TechnicalInformation paper = new TechnicalInformation(Type.ARTICLE);
    paper.setValue(
        Field.AUTHOR, "Simon Fong and Robert P. Biuk-Aghai and Yain-whar Si and Bee Wah Yap");
    paper.setValue(
        Field.TITLE,
        "A Lightweight Data Preprocessing Strategy with Fast Contradiction Analysis"
            + " for Incremental Classifier Learning");
    paper.setValue(Field.JOURNAL, "Mathematical Problems in Engineering");
    paper.setValue(Field.YEAR, "2015");
    paper.setValue(Field.VOLUME, "2015");
    paper.setValue(Field.PAGES, "125781");
    paper.setValue(Field.URL, "https://doi.org/10.1155/2015/125781");
    return paper;
  }
}
