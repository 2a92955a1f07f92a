"""The peer of `evaluation.py`: eager PyTorch, batches of two, all cores. FROZEN OUT ROLE=CHECKPOINT…"""

import json
import sys
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch
from PIL import Image
from safetensors.torch import load_file

frozen, out = Path(sys.argv[1]), Path(sys.argv[2])
records = [json.loads(line) for line in (frozen / "manifest.jsonl").read_text().splitlines()]
records = [record for record in records if record["split"] == "test"]
mean, std = (
    torch.tensor([0.485, 0.456, 0.406])[:, None, None],
    torch.tensor([0.229, 0.224, 0.225])[:, None, None],
)

counts = {}
for role, checkpoint in (argument.split("=") for argument in sys.argv[3:]):
    model = smp.Unet("resnet18", encoder_weights=None).eval()
    model.load_state_dict(load_file(checkpoint))
    (out / role).mkdir(parents=True)
    table = np.zeros((3, 2), dtype=int)
    for start in range(0, len(records), 2):
        batch = records[start : start + 2]
        pixels = torch.from_numpy(
            np.stack([np.asarray(Image.open(frozen / each["image"])) for each in batch])
        )
        with torch.no_grad():
            logits = model((pixels.permute(0, 3, 1, 2).contiguous() / 255 - mean) / std)
        for record, predicted in zip(batch, (torch.sigmoid(logits[:, 0]) >= 0.5).numpy(), strict=True):
            Image.fromarray(predicted.astype(np.uint8)).save(out / role / f"{record['id']}.png")
            mask = np.asarray(Image.open(frozen / record["mask"]))
            for row, label in enumerate((1, 0, 255)):
                table[row] += np.bincount(predicted[mask == label], minlength=2)
    counts[role] = table.tolist()
(out / "counts.json").write_text(json.dumps(counts))
