"""What each command's `--help` shows: an example, and the headings under which its flags stand."""

from collections.abc import Mapping
from typing import NamedTuple


class Page(NamedTuple):
    example: str  # what follows `holdout-jobs`
    headings: Mapping[str, str] = {}  # each with its flags or commands, separated by spaces


# Headings that several commands share.
RUNNING = {"Running the job": "--out --dry-run --json --workers --detach --config"}
STUDY = {"The study": "--protocol --review --rulings --exclude --prior"}
PINNED_MODELS = {"The models": "--model --device --trust-model"}
MODEL = {
    "Loading a model": "--architecture --encoder --model-options --weights-prefix --model-file --trust-model",
    "A model's input": "--mean --std --onnx-layout --window --stride --batch-size",
    "A model's output": "--threshold --model-output --output-name --output-channel --output-activation",
}
INK_MAPS = {
    "What the values mean": "--threshold --prediction-scale --label-scale --label-threshold --mask-rule "
    "--mask-threshold --nodata --paint-in-alpha",
    "Lining the maps up": "--align --map-scale --map-offset --ignore-orientation --ignore-georeference",
}
CLUSTERS = {"Clusters": "--cluster-size --correlation --size-spread --population-size"}
PILOT = {"From a pilot study": "--pilot --figure --inputs"}
SERVER = {"The server": "--ratings --rubric --host --port --url --links"}

# By the words that name the command. The program itself has none.
PAGES = {
    "": Page(
        "demo bootstrap",
        {
            "Try it": "demo",
            "Prepare a study": "plan import register export rate",
            "Run a job": "submit status logs cancel fetch",
            "Check and use a result": "verify table compare keygen guard",
            "Look after an installation": "doctor worker gc",
        },
    ),
    "demo": Page("demo area --out example"),
    "plan": Page("plan margin --share 0.9 --margin 0.03"),
    "plan margin": Page(
        "plan margin --share 0.9 --margin 0.03 --cluster-size 20 --correlation 0.1",
        {
            "What you want": "--margin --chance --level --size",
            "From guesses": "--share --sd --prevalence",
            **CLUSTERS,
            "For a map": "--strata-sizes --least",
            **PILOT,
        },
    ),
    "plan difference": Page(
        "plan difference --gain 0.03 --share 0.9 --disagreement 0.08",
        {
            "What you want": "--gain --power --level --size",
            "From guesses": "--share --disagreement --sd --prevalence",
            **CLUSTERS,
            **PILOT,
        },
    ),
    "plan warning-study": Page(
        "plan warning-study --hours 26.7 --events-per-hour 14 --devices 49",
        {
            "The study": "--hours --devices --span --margin",
            "Your guesses": "--events-per-hour --alerts-per-hour --flagged --recall",
        },
    ),
    "plan state-validation": Page(
        "plan state-validation --study study.toml --frame frame.parquet --prevalence 0.08"
    ),
    "import": Page("import images new-images --out holdout"),
    "import images": Page(
        "import images ortho.tif --tile 256 --group-tiles 4 --out holdout",
        {
            "The snapshot": "--out --split --name --id-prefix --license --attribution",
            "Cutting crops": "--tile --design --edge",
            "Places and groups": "--group-pattern --group-tiles --table --xyz --crs --gsd",
            "Reading pixels": "--bands --keep-bands --range --nodata --orientation",
        },
    ),
    "import review": Page(
        "import review labels.geojson --dataset holdout --reviewer ann --reviewer-type human --attest-blind "
        "--out review-a.json",
        {
            "Files": "--dataset --out --kit --match",
            "The reviewer": "--reviewer --reviewer-type --attest-blind",
            "What the labels mean": "--positive --background --ignore --class --as-class --unlabelled",
            "Faults and gaps in the labels": "--repair --overlap --missing",
            "GIS files": "--label-field --crs --layer",
            "COCO, YOLO and Label Studio": "--boxes --nested --annotator --image-field",
            "Masks": "--mask-threshold --alpha",
        },
    ),
    "register": Page(
        'register holdout --exclude training --model candidate=model.onnx --target "solar panels" '
        "--complete-labels",
        {
            "Files": "--model --review --out",
            "Which crops are held out": "--select --design --map-class --prior",
            "Keeping apart from training": "--exclude --minimum-reference-distance-m --gsd-tolerance",
            "What is labelled": "--target --class --complete-labels --minimum-positive-pixels "
            "--minimum-positive-area-m2",
            "Who labels": "--reviewer-type --single-reviewer --consensus --adjudicate "
            "--minimum-dispute-width --review-schema --review-limits",
            **MODEL,
            "Saved predictions": "--prediction-values --prediction-nodata --prediction-images "
            "--prediction-category",
            "Whole objects": "--objects --match-iou --minimum-object-pixels --object-class",
            "Intervals": "--cluster --method --resamples --seed",
            "The report": "--slice --curves --purpose --dataset-version --limit --policy "
            "--annotation-license",
        },
    ),
    "export": Page("export tasks holdout --tool qgis --reviewer ann --out kits"),
    "export tasks": Page(
        "export tasks holdout --tool labelme --reviewer ann --reviewer bo --out kits",
        {
            "The kits": "--tool --reviewer --out --protocol --unlabelled",
            "Before there is a protocol": "--target --class --complete-labels --reviewer-type",
        },
    ),
    "rate": Page("rate serve --study study.toml --manifest sample/manifest.csv --clips clips"),
    "rate render": Page(
        "rate render --manifest sample/manifest.csv --videos videos.csv --out clips",
        {
            "Files": "--manifest --videos --study --out",
            "The clips": "--task --prefix-seconds --event-seconds --camera --height",
        },
    ),
    "rate serve": Page(
        "rate serve --study study.toml --manifest sample/manifest.csv --clips clips",
        {"What is rated": "--study --manifest --clips --decisions", **SERVER},
    ),
    "rate serve clips": Page(
        "rate serve clips --study study.toml --manifest sample/manifest.csv --clips clips",
        {"What is rated": "--study --manifest --clips --decisions", **SERVER},
    ),
    "rate serve area": Page(
        "rate serve area sample --imagery scene.tif --rater ann bo --adjudicator cy",
        {"What is rated": "--imagery --bands --extra-class", "Who rates": "--rater --adjudicator", **SERVER},
    ),
    "rate serve holdout": Page(
        "rate serve holdout --adjudicator cy",
        {"The study": "--adjudicator --protocol --review --config", **SERVER},
    ),
    "status": Page("status 9e9a --wait"),
    "logs": Page("logs 9e9a"),
    "cancel": Page("cancel 9e9a"),
    "fetch": Page("fetch 9e9a result.zip --with-inputs"),
    "verify": Page(
        "verify result.zip --recompute",
        {
            "How deep to check": "--recompute --rerun --trust-model --inputs",
            "Whether it is the published bundle": "--expect --key",
            "The page": "--page --require-page",
        },
    ),
    "table": Page("table report --format latex"),
    "compare": Page("compare old-report new-report"),
    "keygen": Page("keygen publisher"),
    "guard": Page("guard training --reserved report"),
    "doctor": Page("doctor --device cpu"),
    "worker": Page("worker cpu --concurrency=4"),
    "gc": Page("gc --dry-run"),
    "submit": Page(
        "submit bootstrap sample.csv --cluster village --mean has_panels --out result",
        {
            "Segmentation models": "positive-holdout freeze-positive-holdout evaluate-positive-holdout",
            "Maps and areas": "map map-sample map-accuracy",
            "Ink detection": "ink-validation ink-ranking",
            "Any table": "bootstrap",
            "A warning study, in order": "operating-points sample consensus warning-study",
            "An automatic state, in order": "state-sample state-validation",
        },
    ),
    "submit positive-holdout": Page(
        "submit positive-holdout holdout --protocol protocol.json --review review-a.json review-b.json "
        "--model candidate=model.onnx --out report",
        {**STUDY, **PINNED_MODELS, **RUNNING},
    ),
    "submit freeze-positive-holdout": Page(
        "submit freeze-positive-holdout holdout --protocol protocol.json --review review-a.json "
        "review-b.json --out frozen",
        {**STUDY, **RUNNING},
    ),
    "submit evaluate-positive-holdout": Page(
        "submit evaluate-positive-holdout frozen --model candidate=model.onnx --out report",
        {**PINNED_MODELS, **RUNNING},
    ),
    "submit map": Page(
        "submit map scene.tif --protocol protocol.json --model candidate=model.onnx --out map",
        {
            "The model": "--model --protocol --device",
            "Reading the raster": "--bands --keep-bands --range --nodata --crs",
            "What is mapped": "--target --class",
            **MODEL,
            **RUNNING,
        },
    ),
    "submit map-sample": Page(
        "submit map-sample map.tif --class soil=0 water=1 --size 500 --least 100 --out sample",
        {
            "The map": "--class --nodata --region",
            "The sample": "--size --tile --seed",
            "Strata": "--strata --stratum --target --buffer",
            "Sharing the sample among strata": "--allocation --least --allocate --expect",
            **RUNNING,
        },
    ),
    "submit map-accuracy": Page(
        "submit map-accuracy sample --labels labelled.gpkg --out area",
        {
            "Labels": "--labels --no-label --extra-class",
            "A sample from elsewhere": "--strata-sizes --pixel-area",
            "Names of columns": "--id-column --stratum-column --map-column --reference-column",
            "Intervals": "--level",
            **RUNNING,
        },
    ),
    "submit ink-validation": Page(
        "submit ink-validation --prediction prediction.png --labels inklabels.png --validation-mask "
        "mask.png --out validation",
        {
            "Files": "--prediction --labels --validation-mask --control --training-mask",
            **INK_MAPS,
            "What you declare": "--split-id --held-out --holdout-level --training-overlap "
            "--ground-truth-source-url --label-ancestry --label-source-sha256 "
            "--model-checkpoint-sha256 --model-window",
            "Intervals": "--tile-size --method --resamples --seed",
            **RUNNING,
        },
    ),
    "submit ink-ranking": Page(
        "submit ink-ranking maps.csv --out ranking",
        {**INK_MAPS, "Intervals": "--tile-size --resamples --seed", **RUNNING},
    ),
    "submit bootstrap": Page(
        "submit bootstrap sample.csv --cluster village --weight weight --mean has_panels --out result",
        {
            "What to estimate": "--mean --total --median --quantile --ratio --auroc --kappa --difference "
            "--estimates",
            "A classifier's rates": "--label --prediction --positive",
            "Which rows": "--where --by --missing-value --skip-row --keep-row",
            "How the sample was drawn": "--cluster --strata --weight --inclusion-probability "
            "--population-size",
            "Adjusting the weights": "--poststratify --calibrate",
            "A survey's replicate weights": "--replicate-weights --replicate-method --replicate-scale "
            "--replicate-df",
            "Intervals": "--method --level --resamples --seed",
            **RUNNING,
        },
    ),
    "submit operating-points": Page(
        "submit operating-points --study study.toml --scores scores.parquet --out points",
        {"Files": "--study --scores --decisions", **RUNNING},
    ),
    "submit sample": Page(
        "submit sample --study study.toml --scores scores.parquet --thresholds points/thresholds.json --out "
        "sample",
        {
            "Files": "--study --scores --thresholds --exclude --candidates --decisions",
            "A second phase": "--manifest --labels",
            **RUNNING,
        },
    ),
    "submit consensus": Page(
        "submit consensus --study study.toml --manifest sample/manifest.csv --ratings ratings.jsonl --out "
        "consensus",
        {"Files": "--study --manifest --ratings --decisions", **RUNNING},
    ),
    "submit warning-study": Page(
        "submit warning-study --study study.toml --scores scores.parquet --thresholds "
        "points/thresholds.json --manifest sample/manifest.csv --labels consensus/consensus.csv --out "
        "results",
        {"Files": "--study --scores --thresholds --manifest --labels --decisions", **RUNNING},
    ),
    "submit state-sample": Page(
        "submit state-sample --study study.toml --frame frame.parquet --out sample",
        {"Files": "--study --frame --decisions", **RUNNING},
    ),
    "submit state-validation": Page(
        "submit state-validation --study study.toml --manifest sample/manifest.csv --ratings ratings.jsonl "
        "--out results",
        {"Files": "--study --manifest --ratings --decisions", **RUNNING},
    ),
}
