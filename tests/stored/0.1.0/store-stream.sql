BEGIN TRANSACTION;
CREATE TABLE recipes (key TEXT PRIMARY KEY, recipe TEXT NOT NULL);
INSERT INTO "recipes" VALUES('00d20a434c50cc230af9050c31b8c44c21ec1e13c213c43f26edde12b9b2f83c','{"data": "37c27f2ffaf50087b0a1d2edf68bd28c36c5f826017dc48561169c38d11f4239", "design": {"window": 50, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["none", {}], "learner": ["majority"], "frozen": false, "versions": {"mdem-ref": "0.1.0"}}');
INSERT INTO "recipes" VALUES('fcb0bdbb97d507008fde45a374dc969027b00b67636e3073b098f514f2bc2ca4','{"data": "37c27f2ffaf50087b0a1d2edf68bd28c36c5f826017dc48561169c38d11f4239", "design": {"window": 50, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["none", {}], "learner": ["no-change"], "frozen": false, "versions": {"mdem-ref": "0.1.0"}}');
INSERT INTO "recipes" VALUES('62261afc0cbbb66f238022ffc35a3bd922890d00babac789d14ab71c7e081c08','{"data": "37c27f2ffaf50087b0a1d2edf68bd28c36c5f826017dc48561169c38d11f4239", "design": {"window": 50, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["none", {}], "learner": ["mdem1"], "frozen": true, "versions": {"mdem-ref": "0.1.0"}}');
INSERT INTO "recipes" VALUES('f4b8bfe6639d82640ee93f07db6dba3683f94145e885d71e7df5fa7390ea5c8a','{"data": "37c27f2ffaf50087b0a1d2edf68bd28c36c5f826017dc48561169c38d11f4239", "design": {"window": 50, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "warm_up": null}, "filter": ["local", {"window": 1000}], "learner": ["mdem1"], "frozen": true, "versions": {"mdem-ref": "0.1.0"}}');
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
INSERT INTO "results" VALUES('00d20a434c50cc230af9050c31b8c44c21ec1e13c213c43f26edde12b9b2f83c','1',1,1,'{"rows": 120, "warm_up": 24, "method": "row by row", "no_change_accuracy": 39.7196261682243, "seconds": 0.0002267080000000199, "windows": [], "confusion": [[0.0, 6.0, 20.5, 0.0], [0.0, 19.5, 27.5, 0.0], [2.0, 9.5, 22.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('fcb0bdbb97d507008fde45a374dc969027b00b67636e3073b098f514f2bc2ca4','1',1,1,'{"rows": 120, "warm_up": 24, "method": "row by row", "no_change_accuracy": 39.7196261682243, "seconds": 0.0001162239999999981, "windows": [], "confusion": [[12.5, 7.5, 6.5, 0.0], [8.5, 22.0, 16.5, 0.0], [6.0, 19.5, 8.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('62261afc0cbbb66f238022ffc35a3bd922890d00babac789d14ab71c7e081c08','1',1,1,'{"rows": 120, "warm_up": 24, "method": "row by row", "no_change_accuracy": 39.7196261682243, "seconds": 0.006594871000000002, "windows": [], "confusion": [[17.0, 9.5, 0.0, 0.0], [3.0, 29.0, 15.0, 0.0], [12.5, 3.0, 18.0, 0.0]], "purge": null}',NULL);
INSERT INTO "results" VALUES('f4b8bfe6639d82640ee93f07db6dba3683f94145e885d71e7df5fa7390ea5c8a','1',1,1,'{"rows": 120, "warm_up": 24, "method": "row by row", "no_change_accuracy": 39.7196261682243, "seconds": 0.010135534999999973, "windows": [], "confusion": [[17.0, 9.5, 0.0, 0.0], [3.0, 23.5, 20.5, 0.0], [14.5, 3.0, 16.0, 0.0]], "purge": {"rows": 96, "purged": 25, "flipped": 0, "caught": 0}}',NULL);
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT NOT NULL, manifest TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,'2026-12-26T11:03:57+00:00','{"job": "job.toml", "mode": "stream", "repeats": 1, "design": {"window": 50, "refit": 100, "noise": 0.0, "attribute_noise": 0.0, "seed": 1, "warm_up": null}, "versions": {"Python": "3.11.7", "mdem-ref": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1", "pandas": "3.1.2"}, "datasets": [{"name": "mixed", "path": "mixed.arff", "file_hash": "92b5b4b25abddad96453d0c4b92db1053e7941d64c69017a9ef1033b819cb84c", "content_hash": "37c27f2ffaf50087b0a1d2edf68bd28c36c5f826017dc48561169c38d11f4239", "rows": 120, "attributes": 3, "classes": ["ant", "bee", "fly"]}], "cells": [{"dataset": "mixed", "learner": "majority", "filter": "none", "noise": 0.0, "recipe": "00d20a434c50cc230af9050c31b8c44c21ec1e13c213c43f26edde12b9b2f83c"}, {"dataset": "mixed", "learner": "no-change", "filter": "none", "noise": 0.0, "recipe": "fcb0bdbb97d507008fde45a374dc969027b00b67636e3073b098f514f2bc2ca4"}, {"dataset": "mixed", "learner": "mdem1", "filter": "none", "noise": 0.0, "recipe": "62261afc0cbbb66f238022ffc35a3bd922890d00babac789d14ab71c7e081c08"}, {"dataset": "mixed", "learner": "mdem1", "filter": "local", "noise": 0.0, "recipe": "f4b8bfe6639d82640ee93f07db6dba3683f94145e885d71e7df5fa7390ea5c8a"}]}');
COMMIT;
PRAGMA application_id = 1296319821;
PRAGMA user_version = 1;
