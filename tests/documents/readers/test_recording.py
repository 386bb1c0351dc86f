import io
import wave
from pathlib import Path

import avioflow
import numpy as np
import pytest

from h2o_pipeline.documents import chunk
from h2o_pipeline.documents.readers import recording
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.speech import RATE
from h2o_pipeline.documents.types import Block, Place, Reading
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits
from tests.documents.making import text_of, zipped

VIDEO = Path(__file__).with_name("spoken.webm").read_bytes()  # a synthetic voice: "The meeting has moved to Thursday."
TINY = Limits(speech_model="openai/whisper-tiny")


def wav(*sounds):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.concatenate(sounds) * 30_000).astype("<i2").tobytes())
    return buffer.getvalue()


def tune(seconds):
    time = np.arange(seconds * RATE) / RATE
    return 0.3 * np.sin(2 * np.pi * 220 * 2 ** (time * 2 // 1 % 8 / 4) * time)


@pytest.mark.long
def test_the_sound_of_a_video_is_transcribed_with_a_warning(read):
    reading = read("talk.webm", VIDEO, limits=TINY)
    assert "Thursday" in text_of(reading) and reading.format == "recording"
    assert "transcribed by a machine" in reading.warnings[0]


@pytest.mark.long
def test_speech_keeps_its_time_among_music_and_silence_and_across_a_window(read):
    speech, progress = avioflow.load(VIDEO, RATE, 1)[1][0], []
    content = wav(tune(20), np.zeros(9 * RATE), speech, np.zeros(40 * RATE), speech)
    blocks = read("a.wav", content, limits=TINY, on_progress=lambda *each: progress.append(each)).blocks
    assert ["Thursday" in block.text for block in blocks] == [True, True]
    assert [block.place.seconds[0] for block in blocks] == pytest.approx([29, 69 + len(speech) / RATE], abs=1)
    assert len(progress) > 5 and progress == sorted(progress)


@pytest.mark.long
def test_music_and_silence_give_no_text_and_need_no_model(read):
    with pytest.raises(DocumentError, match="holds no speech"):
        read("a.wav", wav(tune(5), np.zeros(5 * RATE)), limits=Limits(speech_model="/no/such/folder"))


@pytest.mark.long
def test_a_missing_model_costs_an_archive_only_its_recording(read):
    reading = read(
        "a.zip", zipped({"a.webm": VIDEO, "b.txt": "Minutes"}), limits=Limits(speech_model="/no/such/folder")
    )
    assert text_of(reading) == "Minutes" and "a.zip/a.webm is a recording, and needs a" in reading.warnings[0]


def test_an_mp3_is_decoded_to_its_end(tmp_path):
    """Its first frame is so short that the resampler gives nothing for it."""
    options = avioflow.AudioWriteOptions("mp3", 44_100, 1)
    avioflow.save(str(tmp_path / "a.mp3"), np.zeros((1, 88_200), np.float32), options)
    decoder = avioflow.AudioDecoder(output_sample_rate=RATE, output_num_channels=1)
    source = Source(tmp_path / "a.mp3", "a.mp3")
    frames = recording._frames(decoder, recording._load(decoder, source), source, [])
    assert sum(map(len, frames)) == pytest.approx(2 * RATE, rel=0.05)


def test_a_recording_waits_like_a_scan(read):
    reading = read("talk.webm", VIDEO, ocr=False)
    assert (reading.blocks, reading.unread_pages) == ((), (1,))


def test_a_recording_that_is_too_long_or_cut_off_is_refused_at_once(read):
    with pytest.raises(DocumentError, match="--max-recording-minutes"):
        read("a.wav", wav(np.zeros(61 * RATE)), limits=Limits(max_recording_minutes=1), ocr=False)
    with pytest.raises(DocumentError, match="may be damaged"):
        read("a.webm", VIDEO[:60], ocr=False)


def test_a_chunk_spans_the_times_of_its_own_blocks():
    blocks = [Block(f"Item {number} was agreed.", Place(seconds=(number, number + 1))) for number in range(6)]
    chunks = chunk(Reading("", blocks), lambda text: len(text.split()), 12)
    assert len(chunks) > 1
    for each in chunks:
        numbers = [int(word) for word in each.text.split() if word.isdigit()]
        assert each.place.seconds == (numbers[0], numbers[-1] + 1)
