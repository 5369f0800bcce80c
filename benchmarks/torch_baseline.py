"""The baseline: french-solitaire's Double DQN recipe in plain PyTorch, one board at a time.

It shares no code with hopjax, so the tests also use its board as a slow, obvious model of the
rules.
"""

import random
import time
from collections import deque

import numpy as np
import torch
from torch import nn

HOLES = [(r, c) for r in range(7) for c in range(7) if 2 <= r <= 4 or 2 <= c <= 4]
JUMPS = [
    ((r, c), (r + dr, c + dc), (r + 2 * dr, c + 2 * dc))
    for r, c in HOLES
    for dr, dc in ((-1, 0), (0, -1), (0, 1), (1, 0))
    if (r + dr, c + dc) in HOLES and (r + 2 * dr, c + 2 * dc) in HOLES
]


def opening() -> np.ndarray:
    grid = np.zeros((7, 7), dtype=np.float32)
    for hole in HOLES:
        grid[hole] = hole != (3, 3)
    return grid


def legal_mask(grid: np.ndarray) -> np.ndarray:
    mask = np.zeros(100, dtype=bool)
    for action, (source, over, to) in enumerate(JUMPS):
        mask[action] = grid[source] and grid[over] and not grid[to]
    return mask


def step(grid: np.ndarray, action: int) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """The next grid, its mask, the reward, and whether the game is over."""
    source, over, to = JUMPS[action]
    grid = grid.copy()
    grid[source], grid[over], grid[to] = 0, 0, 1
    mask = legal_mask(grid)
    if grid.sum() == 1:
        return grid, mask, 100.0 if grid[3, 3] else 50.0, True
    return (grid, mask, 1.0, False) if mask.any() else (grid, mask, -50.0, True)


def network() -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(49, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 100)
    )


def update(
    online: nn.Module, target: nn.Module, optimizer: torch.optim.Optimizer, batch: list[tuple]
) -> None:
    columns = (torch.from_numpy(np.array(column)) for column in zip(*batch, strict=True))
    boards, actions, rewards, next_boards, next_masks, done = columns
    with torch.no_grad():
        best = online(next_boards).masked_fill(~next_masks, -1e9).argmax(dim=1, keepdim=True)
        targets = rewards.float() + 0.99 * ~done * target(next_boards).gather(1, best)[:, 0]
    loss = nn.functional.huber_loss(online(boards).gather(1, actions[:, None])[:, 0], targets)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(online.parameters(), 10.0)
    optimizer.step()


def seconds_per_step(threads: int, steps: int = 3000, warm_up: int = 300) -> float:
    """Trains for `warm_up + steps` steps and times the last `steps`."""
    torch.set_num_threads(threads)
    online, target = network(), network()
    target.load_state_dict(online.state_dict())
    optimizer = torch.optim.Adam(online.parameters(), lr=5e-4)
    replay: deque[tuple] = deque(maxlen=10_000)
    epsilon, updates, began = 1.0, 0, 0.0
    grid, mask = opening(), legal_mask(opening())
    for i in range(warm_up + steps):
        if i == warm_up:
            began = time.perf_counter()
        if random.random() < epsilon:
            action = int(random.choice(np.flatnonzero(mask)))
        else:
            with torch.no_grad():
                values = online(torch.from_numpy(grid.ravel())).numpy()
            action = int(np.where(mask, values, -np.inf).argmax())
        next_grid, mask, reward, done = step(grid, action)
        replay.append((grid.ravel(), action, reward, next_grid.ravel(), mask, done))
        grid = next_grid
        if len(replay) >= 64:
            update(online, target, optimizer, random.sample(replay, 64))
            updates += 1
            if updates % 100 == 0:
                target.load_state_dict(online.state_dict())
        if done:
            grid, mask = opening(), legal_mask(opening())
            epsilon = max(0.01, epsilon * 0.995)
    return (time.perf_counter() - began) / steps


if __name__ == "__main__":
    # As installed, then without oneDNN, which is slow on small matrices on some processors.
    for torch.backends.mkldnn.enabled in (True, False):
        print(min(seconds_per_step(threads) for threads in (1, 2)))
