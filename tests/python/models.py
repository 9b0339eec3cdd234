"""Models as PyG's and PyTorch's examples write them. None knows of graphfit."""

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import MLP, GATv2Conv, GINConv, NNConv, SAGEConv, Set2Set, global_add_pool


class GIN(nn.Module):
    def __init__(self, features=6, width=16, layers=3, norm="batch_norm", dropout=0.0):
        super().__init__()
        sizes = [features] + [width] * layers
        self.convs = nn.ModuleList(GINConv(MLP([size, width, width], norm=norm), train_eps=True) for size in sizes[:-1])
        self.head = MLP([width, width, 3], norm=norm, dropout=dropout)

    def forward(self, x, edge_index, batch):
        for conv in self.convs:
            x = conv(x, edge_index).relu()
        return self.head(global_add_pool(x, batch))


class OnBatch(GIN):
    def forward(self, data):
        return super().forward(data.x, data.edge_index, data.batch)


class MessageNetwork(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.embed = nn.Linear(6, width)
        self.conv = NNConv(width, width, nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, width**2)), "mean")
        self.gru = nn.GRU(width, width)
        self.set2set = Set2Set(width, processing_steps=3)
        self.head = nn.Linear(2 * width, 1)

    def forward(self, data):
        out = F.relu(self.embed(data.x))
        state = out.unsqueeze(0)
        for _ in range(3):
            out, state = self.gru(F.relu(self.conv(out, data.edge_index, data.edge_attr)).unsqueeze(0), state)
            out = out.squeeze(0)
        return self.head(self.set2set(out, data.batch)).view(-1)


class EdgeAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = GATv2Conv(6, 4, heads=3, edge_dim=3)
        self.second = GATv2Conv(12, 5, edge_dim=3)

    def forward(self, x, edge_index, edge_attr, batch=None):
        return self.second(F.elu(self.first(x, edge_index, edge_attr)), edge_index, edge_attr)


class Sage(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = SAGEConv((-1, -1), 8), SAGEConv((-1, -1), 3)
        self.norm = nn.BatchNorm1d(8)

    def forward(self, x, edge_index):
        return self.second(self.norm(self.first(x, edge_index)).relu(), edge_index)


class Forecaster(nn.Module):
    def __init__(self, width=8, dropout=0.0):
        super().__init__()
        self.lstm = nn.LSTM(2, width, num_layers=2, batch_first=True, dropout=dropout)
        self.head = nn.Linear(width, 1)

    def forward(self, windows):
        return self.head(self.lstm(windows)[0][:, -1])


def neighbors(pos, batch, cutoff=2.0):
    """SchNet's interaction graph, which PyG would take from an optional library."""
    near = (torch.cdist(pos, pos) < cutoff) & (batch[:, None] == batch) & ~torch.eye(len(pos), dtype=torch.bool)
    edge_index = near.nonzero().t()
    return edge_index, (pos[edge_index[0]] - pos[edge_index[1]]).norm(dim=-1)


def contrastive_loss(views):
    first, second = (F.normalize(view, dim=1) for view in views)
    return F.cross_entropy(first @ second.t() / 0.5, torch.arange(len(first)))
