"""The synthesized stack under moto: each request goes to its route's function, under its policy."""


def test_a_review_reaches_the_provider_with_the_secrets_key(deployed, jev):
    admin = deployed.user("admin-1", "admin")
    admin.add_profile()
    admin.set_mode("assisted")

    run = deployed.user("editor-1", "editor").review().data

    assert run["status"] == "success"
    assert jev.headers[0]["Authorization"] == "Bearer dummy-provider-key"
