"""SAM 2's mask decoder, put together again from its layers.

The model's own hands out either the first of its four masks or the other three, and spends half of
its time on moving pixels about. Here each cell keeps its pixels until the masks are made.
"""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray


class Decoder:
    """For one image, given the three levels of its embedding."""

    def __init__(self, model: Any, levels: Sequence[NDArray]) -> None:
        import torch

        self._model, self._layers = model, model.mask_decoder
        on_cpu = model.device.type == "cpu" and torch.is_autocast_enabled("cpu")
        dtype = torch.bfloat16 if on_cpu else torch.float32
        fine, middle, coarse = (torch.tensor(at).to(model.device, dtype) for at in levels)
        side = self._side = coarse.shape[-1]
        with torch.autocast("cpu", enabled=False):  # 16 bits would move a point by whole pixels
            places = model.get_image_wide_positional_embeddings().to(dtype)
        self._coarse, self._places = (
            at.contiguous(memory_format=torch.channels_last) for at in (coarse, places)
        )
        # Each is (cells and their parts, channels).
        middle = middle.view(-1, side, 2, side, 2).permute(1, 3, 2, 4, 0)
        fine = fine.view(-1, side, 2, 2, side, 2, 2).permute(1, 4, 2, 5, 3, 6, 0)
        self._skips = [at.flatten(0, -2) for at in (middle, fine)]

    def __call__(self, points: Any, labels: Any, sketch: Any | None) -> tuple[Any, Any]:
        """(prompts, 4, rows, columns) log odds, and their (prompts, 4) qualities.

        A `sketch` holds log odds for the mask that these prompts mean.
        """
        import torch

        layers, side, count, device = self._layers, self._side, labels.shape[1], self._model.device
        sketch = None if sketch is None else sketch[None, None].to(device)
        with torch.autocast("cpu", enabled=False):
            asked, drawn = self._model.get_prompt_embeddings(
                points.to(device), labels.to(device), input_masks=sketch
            )
        own = [at.weight for at in (layers.obj_score_token, layers.iou_token, layers.mask_tokens)]
        tokens = torch.cat([torch.cat(own).expand(1, count, -1, -1), asked], 2)
        # As a batch of images, so that one embedding serves all prompts without being copied.
        coarse = (self._coarse + drawn.to(self._coarse.dtype)).expand(count, -1, -1, -1)
        tokens, cells = layers.transformer(tokens.transpose(0, 1), coarse, self._places, None)
        pixels = _quartered(layers.upscale_conv1, cells[:, 0], self._skips[0])
        norm = layers.upscale_layer_norm
        pixels = torch.layer_norm(pixels, norm.normalized_shape, norm.weight, norm.bias, norm.eps)
        pixels = _quartered(layers.upscale_conv2, layers.activation(pixels), self._skips[1])
        heads = [at(tokens[:, 0, 2 + n]) for n, at in enumerate(layers.output_hypernetworks_mlps)]
        masks = layers.activation(pixels) @ torch.stack(heads, 2)
        masks = masks.view(count, side, side, 2, 2, 2, 2, -1).permute(0, 7, 1, 3, 5, 2, 4, 6)
        qualities = layers.iou_prediction_head(tokens[:, 0, 1])
        return masks.reshape(count, -1, 4 * side, 4 * side), qualities


def _quartered(convolution: Any, cells: Any, skip: Any) -> Any:
    """A transposed convolution of 2 x 2, as one product. A cell's four parts follow each other."""
    from torch.nn.functional import linear

    weights = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
    parts = linear(cells, weights, convolution.bias.repeat(4))
    return parts.view(len(cells), *skip.shape).add_(skip)
