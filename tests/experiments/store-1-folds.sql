-- A store of schema version 1, which every release must open. Never make it anew.
BEGIN TRANSACTION;
CREATE TABLE recipes (key TEXT PRIMARY KEY, recipe TEXT NOT NULL);
INSERT INTO "recipes" VALUES('83bb848717049f889ed6d6144456198721d625b13f5249fd7ea3e5bf9ea7e737','{"data": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "design": {"folds": 2, "stratify": true, "noise": 0.2, "preprocess": []}, "filter": ["none", {}], "learner": ["majority"], "frozen": false, "versions": {"mdem-ref": "0.1.0", "numpy": "2.4.6"}}');
INSERT INTO "recipes" VALUES('9fd714315b7f578abb1d94c1429af313fb9d2892027d0e7b6d8fae88fd964657','{"data": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "design": {"folds": 2, "stratify": true, "noise": 0.2, "preprocess": []}, "filter": ["none", {}], "learner": ["mdem1"], "frozen": false, "versions": {"mdem-ref": "0.1.0", "numpy": "2.4.6"}}');
INSERT INTO "recipes" VALUES('7939bca43ecb6d42bc7d3293784102a23b7a9a88d9ff95cd6dbeeb950a832797','{"data": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "design": {"folds": 2, "stratify": true, "noise": 0.2, "preprocess": []}, "filter": ["local", {"window": 1000}], "learner": ["mdem1"], "frozen": false, "versions": {"mdem-ref": "0.1.0", "numpy": "2.4.6"}}');
CREATE TABLE results (
    recipe TEXT NOT NULL REFERENCES recipes,
    seed TEXT NOT NULL,
    fold INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    figures TEXT,
    error TEXT,
    PRIMARY KEY (recipe, seed, fold),
    CHECK ((figures IS NULL) != (error IS NULL))
);
INSERT INTO "results" VALUES('83bb848717049f889ed6d6144456198721d625b13f5249fd7ea3e5bf9ea7e737','1',1,1,'{"train_rows": 75, "test_rows": 75, "train_seconds": 7.500200000001844e-05, "test_seconds": 1.789699999998895e-05, "filter_seconds": 0.0, "confusion": [[0.0, 25.0, 0.0, 0.0], [0.0, 25.0, 0.0, 0.0], [0.0, 25.0, 0.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('9fd714315b7f578abb1d94c1429af313fb9d2892027d0e7b6d8fae88fd964657','1',1,1,'{"train_rows": 75, "test_rows": 75, "train_seconds": 0.0009924310000000158, "test_seconds": 0.0020020969999999805, "filter_seconds": 0.0, "confusion": [[25.0, 0.0, 0.0, 0.0], [0.0, 20.0, 5.0, 0.0], [0.0, 2.0, 23.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('83bb848717049f889ed6d6144456198721d625b13f5249fd7ea3e5bf9ea7e737','1',2,1,'{"train_rows": 75, "test_rows": 75, "train_seconds": 5.507300000001658e-05, "test_seconds": 1.5954000000012458e-05, "filter_seconds": 0.0, "confusion": [[25.0, 0.0, 0.0, 0.0], [25.0, 0.0, 0.0, 0.0], [25.0, 0.0, 0.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('7939bca43ecb6d42bc7d3293784102a23b7a9a88d9ff95cd6dbeeb950a832797','1',1,1,'{"train_rows": 75, "test_rows": 75, "train_seconds": 0.0006403759999999981, "test_seconds": 0.001197807000000023, "filter_seconds": 0.003804997999999976, "confusion": [[25.0, 0.0, 0.0, 0.0], [0.0, 22.0, 3.0, 0.0], [0.0, 2.0, 23.0, 0.0]], "purge": {"rows": 75, "purged": 18, "flipped": 19, "caught": 13}}',NULL);
INSERT INTO "results" VALUES('7939bca43ecb6d42bc7d3293784102a23b7a9a88d9ff95cd6dbeeb950a832797','1',2,1,'{"train_rows": 75, "test_rows": 75, "train_seconds": 0.0010216439999999882, "test_seconds": 0.0013116780000000106, "filter_seconds": 0.0022991519999999988, "confusion": [[25.0, 0.0, 0.0, 0.0], [0.0, 22.0, 3.0, 0.0], [0.0, 3.0, 22.0, 0.0]], "purge": {"rows": 75, "purged": 12, "flipped": 16, "caught": 9}}',NULL);
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT NOT NULL, manifest TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'2026-12-25T19:43:47+00:00','{"job": "folds.toml", "mode": "cross-validation", "repeats": 1, "design": {"folds": 2, "repeats": 1, "seed": 1, "stratify": true, "noise": 0.0, "preprocess": []}, "versions": {"Python": "3.11.7", "mdem-ref": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1", "pandas": "3.1.2"}, "datasets": [{"name": "iris", "path": "iris.arff", "file_hash": "ed2e043c02bae607bad2f3a97bf6fc8904fda7d189bfeee69b247909d69eadde", "content_hash": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "rows": 150, "attributes": 4, "classes": ["Iris-setosa", "Iris-versicolor", "Iris-virginica"]}], "cells": [{"dataset": "iris", "learner": "majority", "filter": "none", "noise": 0.2, "recipe": "83bb848717049f889ed6d6144456198721d625b13f5249fd7ea3e5bf9ea7e737"}, {"dataset": "iris", "learner": "mdem1", "filter": "none", "noise": 0.2, "recipe": "9fd714315b7f578abb1d94c1429af313fb9d2892027d0e7b6d8fae88fd964657"}, {"dataset": "iris", "learner": "mdem1", "filter": "local", "noise": 0.2, "recipe": "7939bca43ecb6d42bc7d3293784102a23b7a9a88d9ff95cd6dbeeb950a832797"}]}');
COMMIT;
PRAGMA application_id = 1296319821;
PRAGMA user_version = 1;
