"""The whole task on generated fields."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import data

import napari_composition as nc
from napari_composition.tasks.find_objects.engine.channels import cleaned


def scene(seed, radii=(9,) * 12, shape=(192, 192), gains=None):
    """Nuclei on a noisy background, as 16-bit pixels, and their labels."""
    rng, places = np.random.default_rng(seed), np.moveaxis(np.indices(shape), 0, -1)
    labels, light, placed = np.zeros(shape, int), np.zeros(shape), []
    while len(placed) < len(radii):
        radius = radii[len(placed)]
        at = rng.uniform(radius + 4, np.subtract(shape, radius + 4))
        if all(np.linalg.norm(at - other) > radius + r + 6 for other, r in placed):
            disc = np.linalg.norm(places - at, axis=-1) <= radius * rng.uniform(0.9, 1.1)
            light[disc] = 600 * rng.uniform(0.8, 1.2) * (gains[len(placed)] if gains else 1)
            placed.append((at, radius))
            labels[disc] = len(placed)
    return (300 + ndimage.gaussian_filter(light, 1) + rng.normal(0, 15, shape)).astype("u2"), labels


def field(seed, count=12):
    return scene(seed, (9,) * count)[0]


def find(images, examples=None, negatives=None):
    return nc.find_objects(images, examples, negatives=negatives).labels


def counts(images, *marks):
    return [int(labels.max()) for labels in find(images, *marks)]


def click(labels, number):
    marks = np.zeros_like(labels)
    marks[tuple(np.argwhere(labels == number).mean(0).astype(int))] = 1
    return marks


def free_place(labels):
    return np.unravel_index(
        ndimage.distance_transform_edt(np.pad(labels == 0, 1)).argmax(), np.add(labels.shape, 2)
    )


def compressed(image, quality):
    file = cv2.imencode(".jpg", image.round().astype("u1"), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(file, cv2.IMREAD_UNCHANGED)


def hot_pixels(image, labels):
    image.flat[np.random.default_rng(9).choice(image.size, 40, replace=False)] = 65535
    return image


def speck(image, labels):
    row, column = free_place(labels)
    image[row - 5 : row + 5, column - 5 : column + 5] = 16000
    return image


def blurred_speck(image, labels):
    return image + ndimage.gaussian_filter(speck(np.zeros(image.shape), labels), 1.5)


def padding(image, labels):
    return np.pad(2500 - image, ((30, 0), (0, 40)))


def scale_bar(image, labels):
    image = np.pad((image // 8).astype("u1"), ((0, 30), (0, 0)), constant_values=37)
    image[212:218, 110:175] = 255
    return cv2.putText(image, "50 um", (115, 207), 0, 0.5, 255, 1)


def printed_scale_bar(image, labels):
    """As in a journal: grey ink, smoothed and compressed."""
    image = np.pad((image // 8).astype("u1"), ((0, 44), (0, 0)), constant_values=37)
    image[220:229, 110:175] = 235
    image = cv2.putText(image, "50 um", (100, 212), 0, 0.7, 235, 2)
    return compressed(ndimage.gaussian_filter(image, 0.6), 80)


def data_strip(image, labels):
    image = np.pad((image // 6).astype("u1"), ((0, 44), (0, 0)), constant_values=250)
    image[200:228, 150:180] = 10
    return compressed(cv2.putText(image, "5.00 kV", (10, 222), 0, 0.8, 10, 2), 80)


def time_stamp(image, labels):
    image = np.pad((image // 8).astype("u1"), ((50, 0), (0, 0)), constant_values=37)
    return cv2.putText(image, "0:25:38", (8, 34), 0, 1, 255, 2, cv2.LINE_AA)


def white_frame(image, labels):
    return np.pad((image // 8).astype("u1"), ((3, 40), (20, 3)), constant_values=255)


def round_field(image, labels):
    rng, away = np.random.default_rng(0), np.hypot(*np.indices((300, 300)) - 150)
    wide = rng.normal(300, 15, away.shape)
    wide[54:246, 54:246] = image
    return (2500 - wide) * ndimage.gaussian_filter(1.0 * (away < 155), 2) + rng.normal(20, 3, 300)


def broken_lines(image, labels):
    image[:, 100], image[70] = 0, 4000
    return image


def noise_channel(image, labels):
    return np.dstack([field(50, 0), image])


def blank_channel(image, labels):
    return np.dstack([image, 0 * image, 0 * image])


def uneven_light(image, labels):
    rows, columns = np.indices(image.shape) / len(image)
    return image * np.exp(-2 * ((rows - 0.3) ** 2 + (columns - 0.4) ** 2)) + 500 * columns


@pytest.mark.parametrize(
    "spoil",
    [
        hot_pixels,
        speck,
        blurred_speck,
        padding,
        scale_bar,
        printed_scale_bar,
        data_strip,
        time_stamp,
        white_frame,
        round_field,
        broken_lines,
        noise_channel,
        blank_channel,
        uneven_light,
    ],
)
def test_dirt_does_not_change_the_count(spoil):
    assert counts([spoil(*scene(seed)) for seed in range(2)]) == [12, 12]


def test_a_cloudy_background_does_not_outvote_a_few_objects():
    image, truth = scene(0, (9,) * 2, (400, 400))
    clouds = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=image.shape), 25)
    [labels] = find([image + 70 * clouds / clouds.std()])
    assert labels.max() == 2
    assert np.mean(truth[labels > 0] > 0) > 0.8


def test_a_level_saturated_rod_is_no_scale_bar():
    image = np.full((120, 200), 40.0)
    for row, tilt in ((20, 0), (50, 15), (105, -20)):
        cv2.line(image, (60, row), (120, row + tilt), 400, 12)
    noise = np.random.default_rng(0).normal(0, 3, image.shape)
    assert counts([(ndimage.gaussian_filter(image, 1) + noise).clip(0, 255).astype("u1")]) == [3]


def array_of_rings():
    wells = np.full((200, 300), 20, np.uint8)
    for row, column in np.ndindex(6, 9):
        cv2.circle(wells, (20 + 32 * column, 20 + 32 * row), 10, 220, 2, cv2.LINE_AA)
    return cv2.GaussianBlur(wells, (0, 0), 0.4) + np.random.default_rng(0).poisson(9, wells.shape)


@pytest.mark.parametrize("draw", [data.coins, array_of_rings])
def test_a_row_of_mottled_or_hollow_objects_is_no_text(draw):
    image = draw()
    [plane] = cleaned(image[..., None]).planes
    assert np.mean(np.abs(plane - (image - image.min()) / np.ptp(image)) > 0.2) < 0.001


def test_a_mask_of_thin_objects_is_no_lettering():
    mask = np.zeros((200, 200), np.uint8)
    for row, column in np.ndindex(3, 3):
        cv2.ellipse(mask, (40 + 60 * column, 40 + 60 * row), (14, 2), 40 * row, 0, 360, 255, -1)
    assert counts([mask]) == [9]


@pytest.mark.parametrize(("radius", "count", "halo"), [(14, 16, 0), (10, 20, 300)])
def test_the_gaps_and_halos_of_clear_objects_are_left_out_or_doubted(radius, count, halo):
    inside = scene(0, (radius,) * count)[1] > 0
    depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
    rim, glow = (np.exp(-np.square(depth - at) / 3) for at in (1, -3))
    noise = np.random.default_rng(0).normal(0, 15, depth.shape)
    result = nc.find_objects(1000 - 400 * rim + halo * glow + halo / 3 * inside + noise)
    confidences = result.measurements()["confidence"]
    assert np.sum(confidences > 0.6) == count and len(confidences) <= count + 2


def test_a_darker_row_of_tiles_is_no_data_strip():
    tiles = [scene(seed, (9,) * 3, (64, 192))[0] + 100 * (seed < 4) for seed in range(5)]
    assert counts([np.vstack(tiles)]) == [15]


def test_nearly_empty_wells():
    assert counts([field(0), field(1, 0), field(2, 1), field(3, 2)]) == [12, 0, 1, 2]


@pytest.mark.parametrize(("radius", "gain", "slack"), [(3, 1, 0), (9, 1, 0), (9, 0.05, 1)])
@pytest.mark.parametrize("smoothing", [0, 0.7])
def test_a_few_objects_in_a_wide_field(radius, gain, slack, smoothing):
    image = scene(1, (radius,) * 2, (55 * radius + 60,) * 2, [gain] * 2)[0]
    [count] = counts([ndimage.gaussian_filter(image.astype(float), smoothing)])
    assert abs(count - 2) <= slack


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image, _: image,
        hot_pixels,
        padding,
        white_frame,
        round_field,
        scale_bar,
        time_stamp,
        uneven_light,
    ],
)
def test_empty_wells_have_no_objects(spoil):
    assert counts([spoil(*scene(seed, ())) for seed in range(2)]) == [0, 0]


@pytest.mark.parametrize("sigma", [0.8, 3, 8])
def test_smooth_noise_has_no_objects(sigma):
    images = [ndimage.gaussian_filter(field(seed, 0).astype(float), sigma) for seed in range(2)]
    assert counts(images) == [0, 0]


@pytest.mark.parametrize("deviation", [0.2, 0.3])
def test_noise_under_one_grey_level_has_no_objects(deviation):
    noise = np.random.default_rng(0).normal(100.1, deviation, (192, 192))
    assert counts([noise.round().astype("u1")]) == [0]


@pytest.mark.parametrize(("noise", "quality"), [(1, 75), (2, 50), (3, 35), (5, 20)])
@pytest.mark.parametrize("colour", [[1], [1, 0.8, 0.7]])
def test_jpeg_blocks_are_no_objects(noise, quality, colour):
    def well(count):
        light = 60 + 40 * ndimage.gaussian_filter(1.0 * (scene(3, (9,) * count)[1] > 0), 1)
        grain = np.random.default_rng(count).normal(0, noise, (*light.shape, len(colour)))
        return compressed(light[..., None] * colour + grain, quality)[3:, 5:]

    assert counts([well(0)]) + counts([well(2)]) == [0, 2]


@pytest.mark.parametrize("image", [np.zeros((40, 40)), np.ones((16, 900), "u1")])
def test_blank_images(image):
    assert counts([image]) == [0]
    example = np.zeros(image.shape, int)
    example[4:12, 4:12] = 1
    assert counts([image], [example]) == [1]


@pytest.mark.parametrize("radius", [3, 9, 30])
@pytest.mark.parametrize("sign", [1, -1])
def test_size_and_polarity_are_found(radius, sign):
    image, truth = scene(0, (radius,) * 10, (14 * radius + 40,) * 2)
    result = nc.find_objects(sign * image.astype(float))
    assert result.polarities == ["bright" if sign > 0 else "dark"]
    assert result.diameters == pytest.approx([2 * radius], rel=0.25)
    [labels] = result.labels
    assert labels.max() == 10
    assert np.sum((labels > 0) & (truth > 0)) / np.sum(labels + truth > 0) > 0.92 - 0.9 / radius


def test_a_mask_without_noise():
    assert counts([scene(0)[1] > 0]) == [12]


def test_dim_objects_beside_bright_ones():
    assert counts([scene(0, gains=[1, 0.25] * 6)[0]]) == [12]


def test_touching_objects_are_split():
    rows, columns = np.indices((150, 150)) % 50
    pairs = (np.hypot(rows - 25, columns - 17) < 9) | (np.hypot(rows - 25, columns - 33) < 9)
    assert counts(
        [scene(0, (), (150, 150))[0] + 600 * ndimage.gaussian_filter(1.0 * pairs, 1)]
    ) == [18]


def test_order_scale_and_dtype_do_not_matter():
    images = [field(seed) for seed in range(3)]
    wanted = find(images)
    assert np.array_equal(find(images[::-1])[::-1], wanted)
    assert np.array_equal(find([image * 1.7e-5 - 3 for image in images]), wanted)


TWO_SIZES = (14,) * 6 + (6,) * 10


@pytest.mark.parametrize(("numbers", "wanted"), [((1, 2, 3), 6), ((7, 8, 9), 10)])
@pytest.mark.parametrize("outlined", [True, False])
def test_examples_say_what_is_meant(numbers, wanted, outlined):
    (image, truth), (other, _) = (scene(seed, TWO_SIZES) for seed in range(2))
    examples = sum(n * (truth == n if outlined else click(truth, n)) for n in numbers)
    found = find([image, other], [examples, None])
    assert [labels.max() for labels in found] == [wanted, wanted]
    for number in numbers if outlined else ():
        assert np.array_equal(found[0] == found[0][truth == number][0], truth == number)


def test_clicks_on_nuclei_do_not_mean_their_cells():
    image, cells = scene(0, (22,) * 6)
    nuclei = cells * (ndimage.distance_transform_edt(cells) > 16)
    image = image + 900 * ndimage.gaussian_filter(1.0 * (nuclei > 0), 1)
    [found] = find([image], [sum(n * click(nuclei, n) for n in (1, 2, 3))])
    assert found.max() == 6
    assert np.count_nonzero(found) < 2 * np.count_nonzero(nuclei)


def test_further_examples_keep_the_size():
    image, truth = scene(0, (8, 9, 10, 11) * 3)
    shown = [truth * np.isin(truth, numbers) for numbers in ((1, 2), (1, 2, 4, 8, 12))]
    first, second = (nc.find_objects(image, examples).diameters for examples in shown)
    assert first == second


def test_a_negative_removes_its_likes():
    (image, truth), (other, _) = (scene(seed, gains=[1] * 8 + [0.35] * 4) for seed in range(2))
    assert counts([image, other]) == [12, 12]
    assert counts([image, other], None, [click(truth, 12), None]) == [8, 8]


def stack(step=2, haze=0.0):
    """Eight balls in planes that are `step` apart, between empty planes, and their labels."""
    rng, shape = np.random.default_rng(0), (80 // step, 56, 56)
    places, labels = np.moveaxis(np.indices(shape), 0, -1) * (step, 1, 1), np.zeros(shape, int)
    for number, corner in enumerate(np.ndindex(2, 2, 2), 1):
        centre = np.multiply(corner, (20, 24, 24)) + np.array([30, 16, 16]) + rng.uniform(-2, 2, 3)
        labels[np.linalg.norm(places - centre, axis=-1) < 7] = number
    light = ndimage.gaussian_filter(600.0 * (labels > 0), (1.5 / step, 1, 1))
    light += haze * ndimage.gaussian_filter(light, (20 / step, 2, 2))
    return (300 + light + rng.normal(0, 25, shape)).astype("u2"), labels


def find_in_depth(image, examples=None, step=2):
    return nc.find_objects(image, examples, axes="ZYX", spacing=(step, 1, 1)).labels[0]


def overlap(found, truth, number):
    own, true = found == np.bincount(found[truth == number]).argmax(), truth == number
    return (own & true).sum() / (own | true).sum()


@pytest.mark.parametrize(("step", "stated", "haze"), [(2, 2, 0), (4, 1, 0), (2, 2, 3)])
def test_volumes(step, stated, haze):
    image, truth = stack(step, haze)
    found = find_in_depth(image, step=stated)
    assert found.max() == 8
    assert min(overlap(found, truth, number) for number in range(1, 9)) > 0.55
    assert not found[: 16 // step].any()


def test_a_stack_that_is_thinner_than_its_objects():
    assert find_in_depth(np.stack([field(0), field(0) + 5, field(0)]), step=1).max() == 12


def test_a_stack_of_noise_has_no_objects():
    assert not find_in_depth(stack()[0][:8]).any()


def test_marks_on_single_planes_grow():
    image, truth = stack()
    examples = 9 * click(truth, 3)
    for number, axis in (1, 0), (2, 2):
        plane = (slice(None),) * axis + (round(np.nonzero(truth == number)[axis].mean()),)
        examples[plane][truth[plane] == number] = number
    examples[5, 22:34, 22:34] = 4  # nothing is to be seen there
    found = find_in_depth(image, examples)
    assert found.max() == 9
    assert min(overlap(found, truth, number) for number in (1, 2, 3)) > 0.6
    assert found[4:7, 28, 28].all()
    for number in 1, 2, 4:
        assert np.ptp(found[examples == number]) == 0


def test_examples_say_where_objects_end_in_depth():
    image, truth = stack()
    longer = ndimage.maximum_filter1d(truth, 7, 0)
    plain, taught = find_in_depth(image), find_in_depth(image, longer * (longer <= 3))
    assert taught.max() == 8
    assert overlap(taught, longer, 8) > overlap(plain, longer, 8) + 0.1


def test_a_stated_polarity_leaves_the_opposite_objects_out():
    image, truth = scene(0)
    assert np.mean(nc.find_objects(image, polarity="dark").labels[0][truth > 0] > 0) < 0.1


@pytest.mark.parametrize("depth", [1, 2])
def test_a_sheet_of_small_cells_is_no_noise(depth):
    rng = np.random.default_rng(0)
    seeds = np.mgrid[4:160:9, 4:160:9].reshape(2, -1).T + rng.uniform(-2, 2, (324, 2))
    near = KDTree(seeds).query(np.moveaxis(np.indices((160, 160)), 0, -1), 2)[0]
    walls = 200 + 2000 * np.exp(-np.square((near[..., 1] - near[..., 0]) / 2.5))
    image = rng.poisson(walls, (depth, 160, 160)).astype(np.uint16)
    assert 280 < nc.find_objects(image, axes="ZYX").counts[0] <= 324
