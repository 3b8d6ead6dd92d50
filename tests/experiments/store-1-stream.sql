-- A store of schema version 1, which every release must open. Never make it anew.
BEGIN TRANSACTION;
CREATE TABLE recipes (key TEXT PRIMARY KEY, recipe TEXT NOT NULL);
INSERT INTO "recipes" VALUES('21a2a44c5f01c4dc74803f0106aa3d1a8dc3db48fd82ff1dfea5fdb7e22a7060','{"data": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "design": {"window": 1000, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["none", {}], "learner": ["majority"], "frozen": false, "versions": {"mdem-ref": "0.1.0"}}');
INSERT INTO "recipes" VALUES('5b75eba1f347de0aa5017ebcf2189ff57ae1d1738e02bf4fada563ca09183bcf','{"data": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "design": {"window": 1000, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["none", {}], "learner": ["no-change"], "frozen": false, "versions": {"mdem-ref": "0.1.0"}}');
INSERT INTO "recipes" VALUES('4ae7857f657c12d0c45f3bc45d52622b04a29c41569113f7cde2fdf901c5f8c3','{"data": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "design": {"window": 1000, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["local", {"window": 1000}], "learner": ["mdem1"], "frozen": true, "versions": {"mdem-ref": "0.1.0"}}');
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
INSERT INTO "results" VALUES('21a2a44c5f01c4dc74803f0106aa3d1a8dc3db48fd82ff1dfea5fdb7e22a7060','1',1,1,'{"rows": 150, "warm_up": 30, "method": "row by row", "no_change_accuracy": 98.33333333333333, "seconds": 0.00017274700000002863, "windows": [], "confusion": [[20.0, 0.0, 0.0, 0.0], [50.0, 0.0, 0.0, 0.0], [50.0, 0.0, 0.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('5b75eba1f347de0aa5017ebcf2189ff57ae1d1738e02bf4fada563ca09183bcf','1',1,1,'{"rows": 150, "warm_up": 30, "method": "row by row", "no_change_accuracy": 98.33333333333333, "seconds": 7.281900000000174e-05, "windows": [], "confusion": [[20.0, 0.0, 0.0, 0.0], [1.0, 49.0, 0.0, 0.0], [0.0, 1.0, 49.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('4ae7857f657c12d0c45f3bc45d52622b04a29c41569113f7cde2fdf901c5f8c3','1',1,1,'{"rows": 150, "warm_up": 30, "method": "row by row", "no_change_accuracy": 98.33333333333333, "seconds": 0.007697759000000026, "windows": [], "confusion": [[20.0, 0.0, 0.0, 0.0], [3.0, 47.0, 0.0, 0.0], [0.0, 15.0, 35.0, 0.0]], "purge": {"rows": 120, "purged": 34, "flipped": 0, "caught": 0}}',NULL);
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT NOT NULL, manifest TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'2026-12-25T19:43:51+00:00','{"job": "stream.toml", "mode": "stream", "repeats": 1, "design": {"window": 1000, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "seed": 1, "warm_up": null}, "versions": {"Python": "3.11.7", "mdem-ref": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1", "pandas": "3.1.2"}, "datasets": [{"name": "iris", "path": "iris.arff", "file_hash": "ed2e043c02bae607bad2f3a97bf6fc8904fda7d189bfeee69b247909d69eadde", "content_hash": "02df8bb33332139653f2895cbf4577997ad43735c0826002f5df45a815188ef0", "rows": 150, "attributes": 4, "classes": ["Iris-setosa", "Iris-versicolor", "Iris-virginica"]}], "cells": [{"dataset": "iris", "learner": "majority", "filter": "none", "noise": 0.0, "recipe": "21a2a44c5f01c4dc74803f0106aa3d1a8dc3db48fd82ff1dfea5fdb7e22a7060"}, {"dataset": "iris", "learner": "no-change", "filter": "none", "noise": 0.0, "recipe": "5b75eba1f347de0aa5017ebcf2189ff57ae1d1738e02bf4fada563ca09183bcf"}, {"dataset": "iris", "learner": "mdem1", "filter": "local", "noise": 0.0, "recipe": "4ae7857f657c12d0c45f3bc45d52622b04a29c41569113f7cde2fdf901c5f8c3"}]}');
COMMIT;
PRAGMA application_id = 1296319821;
PRAGMA user_version = 1;
