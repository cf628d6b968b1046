"""What the client does with the items of a batch."""


def test_a_batch_item_in_json_form_may_hold_any_data(server, tmp_path):
    (tmp_path / "input").write_bytes(bytes(300_000))
    tests = [{"stdin": tmp_path / "input", "expected": b"300000"}]
    items = [{"language": "bash", "source": "wc -c", "tests": tests}, {"language": "bash", "x": 1}]

    judged, invalid = server.client.batch_results(server.client.submit_batch(items))

    assert (judged.verdict, invalid.code) == ("accepted", "unknown_field")
