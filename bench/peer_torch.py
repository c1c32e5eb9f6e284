"""The dual ridge solve in PyTorch, by Cholesky in float64, with the data on the GPU."""

import torch
from timing import median_seconds


def dual(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    gram = x @ x.T
    gram.diagonal().add_(28)
    return torch.cholesky_solve(y, torch.linalg.cholesky(gram)).sum()


if __name__ == "__main__" and torch.cuda.is_available():
    for rows, features in ((6000, 4), (6000, 6000), (30000, 30000)):
        x, y = (torch.randn(rows, k, dtype=torch.float64, device="cuda") for k in (features, 1))
        print(f"torch ridge float64 {rows} x {features}: {1e3 * median_seconds(dual, x, y)[0]:.1f} ms", flush=True)
