//! The edges of each shape of credential.

use realm_core::secrets::{holds_secret, is_secret_name, mask, mask_around_urls};

#[test]
fn a_name_announces_a_credential_by_a_word_a_hump_or_its_ending() {
    assert_eq!(["api_key_id", "apiKey", "mytoken", "monkey"].map(is_secret_name), [true, true, true, false]);
}

#[test]
fn a_url_loses_its_login_and_stays_usable() {
    assert_eq!(mask_around_urls("https://me:pw@example.test/a key=b"), "https://example.test/a key=[masked]");
    assert_eq!(["key=b", "a=b"].map(holds_secret), [true, false]);
}

/// What stands between `«` and `»` is masked, and nothing else.
#[test]
fn each_shape_is_masked_to_the_character() {
    for case in [
        "«ghp_0123456789ab» ghp_0123456789a",
        "«hf_012345678901234567890123456789» hf_01234567890123456789012345678",
        "npm_config_012345678901234567890123456789",
        "ssh://«me:pw»@a ssh://«0123456789abcdef»@a ssh://0123456789abcde@a",
        "https://example.test/me@a https://example.test me@a",
        "https://«me»@a",
        "<token>«a»</token> <name>a</name> <token>$A</token>",
        "<token>a\n</token>",
        "a token>b</a> <token b</a>",
        "key=$(cat a) key=${a} key=$A_B key=«$a»",
        "curl --user «me:pw» -u=«me:pw» -u me",
        "Bearer «a» Bearer. b",
        "--token\t«a» --token --verbose --name a token a --token/a",
        r#""_authToken" "«a»" "token" "a" "_name" "a" _authToken a"#,
        "auth: Basic «a» auth: «Other» a",
        "key='«a b»' c key=\"«a»\nb",
        "key=«a»;b key=false key=«a»",
        "key='$(cat --token a)' key='${a_very_long_name} token=a'",
        "-----BEGIN PRIVATE KEY«-----\nAAAA»",
    ] {
        let masked: String = case.split(['«', '»']).step_by(2).collect::<Vec<_>>().join("[masked]");
        assert_eq!(mask(&case.replace(['«', '»'], "")), masked);
    }
}
