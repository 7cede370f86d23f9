"""A Lightning script that saves checkpoints in its output folder, and resumes from there."""

import argparse
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Regression(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.layer, self.rate = torch.nn.Linear(4, 1), rate

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        [data] = batch
        return torch.nn.functional.mse_loss(self.layer(data), data.sum(1, keepdim=True))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=self.rate)

    def on_train_start(self) -> None:
        print(f"first epoch: {self.current_epoch}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--default_root_dir", default="runs")
    given = parser.parse_args()

    lightning.seed_everything(0)
    data, model = torch.randn(64, 4), Regression(given.lr)
    last = Path(given.default_root_dir) / "last.ckpt"
    trainer = lightning.Trainer(
        default_root_dir=given.default_root_dir, max_epochs=given.epochs, accelerator="cpu",
        enable_progress_bar=False, callbacks=[ModelCheckpoint(last.parent, save_last=True)])
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(data), batch_size=8)
    trainer.fit(model, loader, ckpt_path=last if last.exists() else None)
    print(f"loss: {model.training_step([data]).item()}")


if __name__ == "__main__":
    main()
