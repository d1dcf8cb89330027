"""Exported pictures look the same to every loader, and hold nothing but pixels."""

import json
import os
import shutil

import cv2
import numpy as np
import pytest
import tifffile
from makers import coco, picture
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from objatlas import ObjatlasError
from objatlas.imaging.reader import decoder_settings, read_picture

SECRET = b"Hidden Street 12"


def tags(orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, SECRET.decode()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (60.0, 10.0, 1.0)
    return exif


def srgb():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def write_kinds(folder):
    """Returns the names of those that need no conversion."""
    folder.mkdir()
    new = (picture("red", seed) for seed in range(99)).__next__
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", SECRET.decode())
    new().save(folder / "x.jpg", exif=tags(), comment=SECRET, xmp=SECRET, icc_profile=srgb())
    new().save(folder / "x.png", exif=tags(), pnginfo=text)
    new().save(folder / "X.jpeg", progressive=True, restart_marker_blocks=2)
    new().save(folder / "rgb.jpg", keep_rgb=True)
    new().convert("L").save(folder / "grey.jpg")
    new().save(folder / "pair.jpg", "MPO", save_all=True, append_images=[new()], exif=tags())
    new().save(folder / "jpeg.png", "JPEG")
    new().save(folder / f".{'long' * 60}.png")
    for name in ("x.jpg", "x.png"):
        with (folder / name).open("ab") as file:
            file.write(SECRET)
    plain = {path.name for path in folder.iterdir()}
    for orientation in (3, 6):
        new().save(folder / f"turned{orientation}.jpg", exif=tags(orientation), comment=SECRET)
    new().save(folder / "turned.png", exif=tags(8), icc_profile=srgb())
    new().save(folder / "turned.tif", tiffinfo={ExifTags.Base.Orientation: 6})
    swapped = srgb().replace(b"rXYZ", b"....").replace(b"gXYZ", b"rXYZ").replace(b"....", b"gXYZ")
    new().save(folder / "profile.png", icc_profile=swapped)
    new().convert("CMYK").save(folder / "ink.jpg")
    new().convert("P").save(folder / "palette.png")
    (clear := new()).putalpha(100)
    clear.save(folder / "clear.png")
    (keyed := new()).save(folder / "keyed.png", transparency=keyed.getpixel((0, 0)))
    Image.fromarray(np.asarray(new())[..., 0].astype(np.uint16) * 16).save(folder / "deep.png")
    tifffile.imwrite(folder / "deep.tif", np.asarray(new()).astype(np.uint16) * 257)
    new().save(folder / "checksum.png")
    data = (folder / "checksum.png").read_bytes()
    (folder / "checksum.png").write_bytes(data[:-16] + bytes(4) + data[-12:])
    new().save(folder / "web.webp", exif=tags())
    return plain


def test_pictures_are_upright_eight_bit_srgb_with_no_metadata(discover, export, tmp_path):
    plain = write_kinds(source := tmp_path / "kinds")
    exported = export(discover(source, categories=1), "label-studio")
    assert set(exported.files) == {path.name for path in source.iterdir()}
    assert len({file.stem.lower() for file in exported.files.values()}) == len(exported.files)
    for name, file in exported.files.items():
        assert SECRET not in file.read_bytes() and not file.name.startswith(".")
        assert file.stat().st_nlink == 1 and not file.is_symlink()
        assert cv2.imread(str(file)) is not None, name
        with Image.open(file) as image, decoder_settings():
            assert image.mode in ("RGB", "L") and not image.getexif()
            assert not {"icc_profile", "transparency", "mp"} & image.info.keys()
            assert file.suffix == {"JPEG": ".jpg", "PNG": ".png"}[image.format]
            pixels = np.asarray(image.convert("RGB"), int)
            if name in plain:  # not compressed again
                assert np.array_equal(pixels, Image.open(source / name).convert("RGB")), name
            else:
                error = abs(pixels - read_picture(source / name).pixels).mean()
                assert error <= (1.5 if image.format == "JPEG" else 0), name


def test_no_detail_is_lost_from_a_picture_beyond_the_working_size(discover, export, tmp_path):
    (source := tmp_path / "wide").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (20, 9000, 3), np.uint8)
    Image.fromarray(noise).save(source / "a.bmp")
    tifffile.imwrite(source / "b.tif", noise.astype(np.uint16) * 257)
    Image.fromarray(noise).save(source / "c.png", exif=tags(6))
    files = export(discover(source, categories=1), "folders", validation=0).files
    for name, expected in {"a.bmp": noise, "b.tif": noise, "c.png": np.rot90(noise, -1)}.items():
        assert np.array_equal(Image.open(files[name]), expected)


def test_boxes_refer_to_the_upright_pixels(discover, export, tmp_path):
    (source := tmp_path / "turned").mkdir()
    upright = Image.new("RGB", (80, 120), "white")
    upright.paste("red", (8, 64, 40, 112))
    upright.transpose(Image.Transpose.ROTATE_90).save(source / "a.jpg", exif=tags(6))
    boxes = coco({"a.jpg": (["red"], [(8, 64, 40, 112)])}, upright.size)
    (tmp_path / "boxes.json").write_text(json.dumps(boxes))
    project = discover(source, boxes=tmp_path / "boxes.json")
    whole = Image.open(export(project, "coco").files["a.jpg"])
    assert abs(np.asarray(whole, int) - upright).mean() < 5
    crop = Image.open(export(project, "folders", validation=0).files["a.jpg"])
    assert crop.size == (32, 48) and np.median(crop, (0, 1)) == pytest.approx((255, 0, 0), abs=5)


def test_file_names_that_are_not_utf8(source, discover, export):
    try:
        for seed, name in enumerate([b"caf\xe9.png", b"caf\xe8.png"]):
            picture("red", 50 + seed).save(source / os.fsdecode(name))
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only valid names")
    project = discover(source)
    for format in ("folders", "label-studio"):
        files = export(project, format).files
        assert {"caf\\xe9.png", "caf\\xe8.png"} < files.keys()
        assert len({file.name.encode() for file in files.values()}) == 62
    export(project, "parquet", "set.parquet")


@pytest.mark.parametrize("trouble", ["is gone", "has changed"])
def test_a_stale_source_is_an_error_that_leaves_nothing(photos, export, tmp_path, trouble):
    earlier = export(photos, "folders")
    victim = photos.path.parent / "source/green/green007.png"
    victim.unlink()
    if trouble == "has changed":
        shutil.copy(victim.with_name("green008.png"), victim)
    before = sorted(tmp_path.rglob("*"))
    for to in (earlier.path, "new/deep/set"):
        with pytest.raises(ObjatlasError, match=rf"green007\.png {trouble}.*discover again"):
            export(photos, "label-studio", to)
    assert sorted(tmp_path.rglob("*")) == before


def test_the_limit_on_pixels_holds(photos, export):
    with pytest.raises(ObjatlasError, match=r"blue000\.png: over the limit"):
        export(photos, "folders", max_pixels=2000)
